//go:build servers

package manual

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise/reprise/tests/servers"
)

func TestPagesOnServers(t *testing.T) {
	t.Parallel()
	runPages(t, true, onServers)
}

// onServers gives a page a database, a prefix in S3 and topics of its own.
func onServers(t *testing.T) world {
	brokers, topics := strings.Join(servers.Brokers(t), ","), servers.Name(t)+"."
	prefix, _ := servers.S3(t)
	w := world{
		variables: []string{"BROKERS=" + brokers, "POSTGRES_URL=" + servers.PostgresURL(t)},
		standIns:  []string{"localhost:9092", brokers, "s3://my-bucket", prefix, "prod.", topics},
	}
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		if os.Getenv(name) == "" {
			t.Fatalf("%s is not set; run: export $(scripts/services up)", name)
		}
		w.variables = append(w.variables, name+"="+os.Getenv(name))
	}
	admin := kadm.NewClient(servers.Client(t))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		all, err := admin.ListTopics(ctx)
		must(t, err)
		_, err = admin.DeleteTopics(ctx, slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, topics) })...)
		must(t, err)
	})
	return w
}
