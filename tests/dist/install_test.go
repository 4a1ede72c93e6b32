//go:build dist

package dist

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

const demoProof = "The same bytes: nothing lost"

func TestDemoFromTheArchive(t *testing.T) {
	demo := commandIn(t.Context(), t.TempDir(), unpack(t, runtime.GOOS, runtime.GOARCH), "demo")
	demo.Env = []string{}
	if story := output(t, demo); !strings.Contains(story, demoProof) {
		t.Errorf("the demo printed:\n%s", story)
	}
}

// TestReadmeInAFreshClone types the README's first commands, but for the tests, as a user who is not root and has no cache.
func TestReadmeInAFreshClone(t *testing.T) {
	// Another user could not enter a folder of t.TempDir.
	home := must(os.MkdirTemp("", "reprise-user")) //nolint:usetesting // see above
	defer run(t, "", "sh", "-c", `chmod -R u+w "$0" && rm -rf "$0"`, home)
	clone := filepath.Join(home, "reprise")
	run(t, home, "git", "clone", "--quiet", "file://"+checkout, clone)
	block := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(read(clone, "README.md"))[1]

	shell := commandIn(t.Context(), clone, "sh", "-ec", regexp.MustCompile(`(?m)^make test.*`).ReplaceAllString(block, ""))
	shell.Env = []string{"HOME=" + home, "PATH=" + filepath.Join(home, "go", "bin") + ":" + os.Getenv("PATH")}
	for _, name := range []string{"GOPROXY", "GOSUMDB", "GOTOOLCHAIN"} {
		shell.Env = append(shell.Env, name+"="+strings.TrimSpace(run(t, "", "go", "env", name)))
	}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"} {
		shell.Env = append(shell.Env, name+"="+os.Getenv(name))
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		run(t, "", "chown", "-R", "65534:65534", home)
		shell.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if story := output(t, shell); !strings.Contains(story, demoProof) {
		t.Errorf("the commands printed:\n%s", story)
	}
}
