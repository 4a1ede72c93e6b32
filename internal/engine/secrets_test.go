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
