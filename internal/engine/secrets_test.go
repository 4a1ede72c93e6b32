package engine

import (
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

func TestAVariableIsNoSecret(t *testing.T) {
	const sql = "password = '${A}', url = 'postgres://app:${B}@db', url = 'host=db password=${C}'"
	if spans := findSecrets(sql); len(spans) > 0 {
		t.Errorf("%q would be masked", sql[spans[0][0]:spans[0][1]])
	}
}
