package engine

import (
	"errors"
	"strings"
	"testing"
)

func TestSecretsAreNeitherStoredNorShownHoweverTheyAreWritten(t *testing.T) {
	for _, options := range []string{
		"url = 'postgres://app:zebra@db/shop'",
		"url = 'postgres://app:ab''zebra@db/shop'",
		"url = 'postgres://db/shop?password=ab)zebra'",
		"url = 'host=db password=ab,zebra dbname=shop'",
		"url = 'host=db password=''a zebra'' dbname=shop'",
		"`password` = 'zebra'",
		`"PASSWORD"='it''s a zebra', token = 'zebra'`,
		"url = 'postgres://app:a zebra@db/shop'",
		"url = 'postgres://db/shop?pwd=zebra'",
		"pasword = 'zebra', api_key = 'zebra', secret_key = 'zebra'",
		"url = 'host:8080/hooks/zebra'",
		"url = 'https://zebra@host/'",
		"brokers = 'app:zebra@host:9092'",
		"url = 'https://host/${TEAM}/zebra1234'",
		"url = '${BASE}/zebra1234'",
		"headers = 'X-Api-Key: zebra1234; X-Team: ${TEAM}'",
		"url = '${URL}' /* was postgres://app:zebra@db */",
	} {
		sql := "CREATE SOURCE s (token VARCHAR) WITH (); CREATE SINK k WITH (" + options + ") AS SELECT * FROM s WHERE token = 'kept'"
		p, err := planOf("p.sql", sql)
		if err != nil {
			t.Fatal(err)
		}
		if stored := conceal(sql, p.Meaning()); strings.Contains(stored, "zebra") || !strings.Contains(stored, "'kept'") {
			t.Errorf("stored as: %s", stored)
		}
		if _, err := planOf("p.sql", strings.Replace(sql, ") AS", ") SA", 1)); err == nil || strings.Contains(err.Error(), "zebra") {
			t.Errorf("%s gives: %v", options, err)
		}
	}
}

func TestSecretsInNamedArgumentsAreMasked(t *testing.T) {
	for _, argument := range []string{"password := 'zebra'", "registry_token=>'zebra'", "token_url => 'https://host/?key=zebra'"} {
		if masked := MaskSecrets("FROM read_kafka('kafka://host/t', " + argument + ")"); strings.Contains(masked, "zebra") {
			t.Errorf("got %s", masked)
		}
	}
}

func TestAVariableIsNoSecret(t *testing.T) {
	const sql = "password = '${A}', url = 'postgres://app:${B}@db', url = 'host=db password=${C}', url = '${D}/shop', " +
		`url = 'https://host/hooks/${E}', headers = 'Authorization: Bearer ${F}; X-Team: shop', headers = '{"Authorization": "${G}"}'`
	if spans := findSecrets(sql); len(spans) > 0 {
		t.Errorf("%q would be masked", sql[spans[0][0]:spans[0][1]])
	}
}

func TestHidingAPathLeavesTheEffectOfThatName(t *testing.T) {
	var p Program
	p.hideSecrets("url = 'https://host/payout'")
	const want = "effect payout: https://host/" + mask
	if got := p.redact(errors.New("effect payout: https://host/payout")).Error(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
