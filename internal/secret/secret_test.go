package secret

import (
	"errors"
	"strings"
	"testing"
)

func TestSecretsInNamedArgumentsAreMasked(t *testing.T) {
	for _, argument := range []string{"password := 'zebra'", "registry_token=>'zebra'", "token_url => 'https://host/?key=zebra'"} {
		if masked := Mask("FROM read_kafka('kafka://host/t', " + argument + ")"); strings.Contains(masked, "zebra") {
			t.Errorf("got %s", masked)
		}
	}
}

func TestAVariableIsNoSecret(t *testing.T) {
	const sql = "password = '${A}', url = 'postgres://app:${B}@db', url = 'host=db password=${C}', url = '${D}/shop', " +
		`url = 'https://host/hooks/${E}', headers = 'Authorization: Bearer ${F}; X-Team: shop', headers = '{"Authorization": "${G}"}'`
	if spans := find(sql); len(spans) > 0 {
		t.Errorf("%q would be masked", sql[spans[0][0]:spans[0][1]])
	}
}

func TestHidingAPathLeavesTheEffectOfThatName(t *testing.T) {
	var hidden List
	hidden.AddFrom("url = 'https://host/payout'")
	const want = "effect payout: https://host/" + Stars
	if got := hidden.Redact(errors.New("effect payout: https://host/payout")).Error(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
