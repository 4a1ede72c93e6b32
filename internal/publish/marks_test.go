package publish

import (
	"testing"

	"github.com/reprise/reprise/internal/state"
	"github.com/reprise/reprise/vector"
)

// Consumers store these. If this test fails, mend the code and not the test.
func TestIDsAreFrozen(t *testing.T) {
	kinds := []vector.Kind{vector.BigInt, vector.Timestamp, vector.Varchar, vector.Double, vector.HugeInt}
	var identity []*vector.Vector
	for _, kind := range kinds {
		v := vector.New(vector.Of(kind))
		v.Resize(2)
		v.SetNull(1)
		identity = append(identity, v)
	}
	identity[0].Ints[0], identity[1].Ints[0], identity[2].Strings[0] = -300, 1_700_000_000_000_000, "caf\x00é"
	identity[3].Floats[0], identity[4].Wides[0] = 1.5, vector.Int128{Hi: 1, Lo: 2}
	for _, c := range []struct {
		sink         string
		columns, row int
		want         string
	}{
		{"revenue", 0, 0, "7266de862f0cddd7a7e3003625e77bb6"},
		{"revenue", 1, 0, "294730cbce6b198ca9435f786f3549cf"},
		{"revenue", 5, 0, "7009348e5818c3610d69bb408dbf0b45"},
		{"revenue", 5, 1, "ee1241fc8d6f3a1000293f31c2633bdd"},
		{"payouts", 5, 0, "03b3b211083e02894460808e13160d96"},
	} {
		if got := string(AppendID([]byte("id="), c.sink, string(state.AppendKey(nil, identity[:c.columns], c.row)))); got != "id="+c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
