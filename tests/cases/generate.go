package cases

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// Orders and payments cover about 20 minutes around the start of 1970, so that
// half of their times are negative.
const (
	orderCount  = 480
	firstSecond = -600
)

// generate returns the data sets by path. Each has a seed of its own, so a new
// one changes no other. CONTRIBUTING.md lists their columns.
func generate() map[string]string {
	files := map[string]string{"access.jsonl": accessLog(), "quakes.jsonl": quakes()}
	random := rand.New(rand.NewPCG(1, 1))
	for id := range orderCount {
		// The last partition starts late and ends early.
		partition := random.IntN(2)
		if id > 100 && id < 400 {
			partition = random.IntN(3)
		}
		files[fmt.Sprintf("orders/%d.jsonl", partition)] += order(random, id)
	}
	files["payments/0.csv"], files["payments/1.csv"] = payments(0), payments(1)
	return files
}

func pick(random *rand.Rand, choices ...any) any { return choices[random.IntN(len(choices))] }

func sometimesNull(random *rand.Rand, value any) any {
	if random.IntN(10) == 0 {
		return nil
	}
	return value
}

func merchant(random *rand.Rand) any {
	return pick(random, "acme", "acme", "bolt", "Zoë's", "東京堂", "", `say "hi", then`, "two\nlines", "unlisted", nil)
}

func decimal(random *rand.Rand, below int) json.Number {
	return json.Number(fmt.Sprintf("%s%d.%02d", pick(random, "", "", "", "-"), 1+random.IntN(below), random.IntN(100)))
}

// eventTime is up to 4 seconds behind an order's turn, or for one row in 25 up
// to 3 minutes. Most are whole seconds, so ties and exact bounds are common.
func eventTime(random *rand.Rand, id int) string {
	second := firstSecond + id*5/2 - random.IntN(5)
	if random.IntN(25) == 0 {
		second -= random.IntN(180)
	}
	at := time.Unix(int64(second), 0).UTC()
	switch random.IntN(8) {
	case 0:
		return at.In(time.FixedZone("", 5*3600+1800)).Format(time.RFC3339)
	case 1:
		return at.Add(time.Duration(random.IntN(1e6)) * time.Microsecond).Format(time.RFC3339Nano)
	default:
		return at.Format(time.DateTime)
	}
}

func jsonLine(record map[string]any) string {
	line, err := json.Marshal(record)
	if err != nil {
		panic(err)
	}
	return string(line) + "\n"
}

func order(random *rand.Rand, id int) string {
	record := map[string]any{
		"order_id": id,
		"ts":       eventTime(random, id),
		"merchant": merchant(random),
		"status":   pick(random, "paid", "paid", "open", "void", nil),
		"qty":      sometimesNull(random, random.IntN(12)-2),
		"big":      sometimesNull(random, int64(random.Uint64())),
		"amount":   sometimesNull(random, decimal(random, 500)),
		"wide":     sometimesNull(random, json.Number(fmt.Sprintf("%d%010d.%06d", int64(random.Uint64()), random.Int64N(1e10), random.IntN(1e6)))),
		"weight":   sometimesNull(random, float64(random.IntN(20000)-5000)/7),
		"code":     pick(random, "7", "42", "-3", "300", " 12 ", "19", "0", "x9", nil),
		"gift":     pick(random, true, false, nil),
		"due":      sometimesNull(random, time.Unix(int64(random.IntN(800)-400)*86400, 0).UTC().Format(time.DateOnly)),
		"card": sometimesNull(random, map[string]any{
			"country": pick(random, "NZ", "NZ", "FR", "", nil),
			"tags":    pick(random, nil, []any{}, []any{"new"}, []any{"new", "né, ici"}, []any{nil, ""}),
		}),
		"extras": pick(random, nil, map[string]any{}, map[string]any{"wrap": 1}, map[string]any{"a b": nil, "wrap": random.IntN(3)}),
	}
	switch id {
	case 40:
		return `{"order_id": 40, "ts": "1969-12-31 23:5` + "\n"
	case 90:
		record["ts"] = nil
	case 170:
		record["ts"] = "soon"
	case 210:
		record["ts"] = "1970-01-09 00:00:00"
	case 260:
		record["amount"] = "plenty"
	case 330:
		delete(record, "merchant")
	}
	return jsonLine(record)
}

// payments returns one partition. An order has from none to two payments, which
// come from a little before it to a minute after.
func payments(partition int) string {
	random := rand.New(rand.NewPCG(2, uint64(partition)))
	field := func(value any) string {
		if value == nil {
			return ""
		}
		return fmt.Sprint(value)
	}
	records := [][]string{{"payment_id", "order_id", "ts", "merchant", "method", "paid"}}
	for turn := range orderCount {
		if random.IntN(5) < 3 {
			continue
		}
		record := []string{
			strconv.Itoa(2*turn + partition), field(sometimesNull(random, turn+4-random.IntN(28))), eventTime(random, turn),
			field(merchant(random)), field(pick(random, "card", "card", "cash", "chèque", nil)), field(sometimesNull(random, decimal(random, 500))),
		}
		switch len(records) {
		case 30:
			record = record[:3]
		case 120:
			record[2] = "yesterday"
		}
		records = append(records, record)
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		panic(err)
	}
	return text.String()
}

// accessLog returns requests that are logged up to 59 seconds after their time.
func accessLog() string {
	random := rand.New(rand.NewPCG(3, 3))
	var text strings.Builder
	at := time.Date(2015, time.May, 17, 21, 40, 0, 0, time.UTC)
	for range 700 {
		at = at.Add(time.Duration(random.IntN(50)) * time.Second)
		zone := time.FixedZone("", 3600*(random.IntN(3)-1))
		text.WriteString(jsonLine(map[string]any{
			"ts":     at.Add(-time.Duration(random.IntN(60)) * time.Second).In(zone).Format("02/Jan/2006:15:04:05 -0700"),
			"path":   pick(random, "/", "/blog/1.html", "/images/logo.png"),
			"status": pick(random, 200, 200, 200, 200, 304, 404, 500),
			"bytes":  sometimesNull(random, random.IntN(1<<20)),
		}))
	}
	return text.String()
}

// quakes returns nested records, newest first, with times in milliseconds.
func quakes() string {
	random := rand.New(rand.NewPCG(4, 4))
	var text strings.Builder
	at := time.Date(2018, time.February, 7, 1, 0, 0, 0, time.UTC).UnixMilli()
	for id := range 400 {
		at -= random.Int64N(50 * 60 * 1000)
		text.WriteString(jsonLine(map[string]any{
			"id":         fmt.Sprint("q", id),
			"properties": map[string]any{"time": at, "mag": sometimesNull(random, float64(random.IntN(70)-8)/10), "net": pick(random, "ak", "ci", "ci", "nc", "us")},
			"geometry":   map[string]any{"coordinates": []any{decimal(random, 179), decimal(random, 89), random.IntN(600)}},
		}))
	}
	return text.String()
}
