// Package demo makes the data of a small shop.
package demo

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

//go:embed shop.sql
var shopSQL []byte

// The shop's files, within its folder.
const (
	SQLFile      = "shop.sql"
	FixedFile    = "fixed.sql"
	OutputFolder = "out/revenue"
)

// The bug, and its fix. From the fourth day, one server has spelt the status in capitals.
const (
	Bug      = "WHERE status = 'paid'"
	Fix      = "WHERE lower(status) = 'paid'"
	upgraded = 3 * 24 * time.Hour
)

// The shop's orders span 30 days, and are logged by Regions servers.
const (
	Regions   = 3
	merchants = 40
	month     = 30 * 24 * time.Hour
)

// Create writes the pipeline, which pays out to a URL, its lookup, and logs with no orders yet.
func Create(folder, url string) error {
	table := []byte("merchant,fee\n")
	for m := range merchants {
		table = fmt.Appendf(table, "shop-%02d,0.0%d\n", m, 150+5*m)
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(folder, "orders"), os.ModePerm),
		os.WriteFile(filepath.Join(folder, SQLFile), bytes.Replace(shopSQL, []byte("${PAYOUT_URL}"), []byte(url), 1), 0o666),
		os.WriteFile(filepath.Join(folder, "merchants.csv"), table, 0o666),
		AppendOrders(folder, 0, 0, 1),
	)
}

// WriteFixed writes the fixed pipeline to a file in the shop's folder, with its output in another.
func WriteFixed(folder, name, output string) error {
	sql, err := os.ReadFile(filepath.Join(folder, SQLFile))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name), []byte(strings.NewReplacer(Bug, Fix, OutputFolder, output).Replace(string(sql))), 0o666)
}

// AppendOrders adds the orders numbered [from, to), of the month's total, to the
// regions' files. An order depends only on its number and the total.
func AppendOrders(folder string, from, to, total int) error {
	for region := range Regions {
		file, err := os.OpenFile(filepath.Join(folder, "orders", fmt.Sprintf("region-%d.jsonl", region)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(file)
		for order := from; order < to; order++ {
			if order%Regions == region {
				writeOrder(out, order, total)
			}
		}
		if err := errors.Join(out.Flush(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func writeOrder(out *bufio.Writer, order, total int) {
	random := rand.New(rand.NewPCG(uint64(order), uint64(total)))
	gap := month / time.Duration(total)
	at := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(order)*gap + time.Duration(random.Int64N(int64(gap))))
	status := "paid"
	if random.IntN(10) == 0 {
		status = "declined"
	}
	if order%Regions == Regions-1 && time.Duration(order)*gap >= upgraded {
		status = strings.ToUpper(status)
	}
	fmt.Fprintf(out, `{"order_id":%d,"ts":"%s","merchant":"shop-%02d","status":"%s","amount":%d.%02d}`+"\n",
		order+1, at.Format("2006-01-02 15:04:05.000"), random.IntN(merchants), status, 3+random.IntN(200), random.IntN(100))
}
