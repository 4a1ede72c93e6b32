// Package behaviour tests what users see: the commands, through the scripts in
// testdata/scripts, and whatever needs a clock, through the engine.
//
// Most tests run testdata/count.sql, which counts the rows in the folder "in" by
// key and 10 seconds. They write a row with key a at 5 seconds into 2024 as a@5,
// and the result that the window from 10 seconds holds two such rows as 10,a,2.
package behaviour

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed testdata/count.sql
var countSQL string

func eventTime(seconds int) time.Time { return time.Date(2024, 1, 1, 0, 0, seconds, 0, time.UTC) }

// lines returns JSON Lines for rows such as a@5. Anything else is a line as it is.
func lines(rows ...string) string {
	var text strings.Builder
	for _, row := range rows {
		key, at, _ := strings.Cut(row, "@")
		if seconds, err := strconv.Atoi(at); err == nil {
			row = fmt.Sprintf(`{"k":%q,"ts":%q}`, key, eventTime(seconds).Format(time.DateTime))
		}
		text.WriteString(row + "\n")
	}
	return text.String()
}

// series returns n rows of one key, a step of seconds apart.
func series(key string, from, step, n int) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = key + "@" + strconv.Itoa(from+i*step)
	}
	return rows
}

func appendText(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// edit replaces the first match in place, and puts the modification time back.
// An edit that keeps the size writes only its own bytes.
func edit(path, before, after string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	head, tail, found := strings.Cut(string(data), before)
	if !found {
		return errors.Join(err, fmt.Errorf("%s does not hold %q", path, before))
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if len(before) != len(after) {
		after += tail
		err = file.Truncate(int64(len(head)))
	}
	_, writeErr := file.WriteAt([]byte(after), int64(len(head)))
	return errors.Join(err, writeErr, file.Close(), os.Chtimes(path, time.Time{}, info.ModTime()))
}

// published returns the rows of a CSV sink, with spaces between them.
func published(sink string) (string, error) {
	parts, err := filepath.Glob(filepath.Join(sink, "current", "part-*.csv"))
	var rows []string
	for _, part := range parts {
		data, readErr := os.ReadFile(part)
		_, body, _ := strings.Cut(string(data), "\n")
		rows, err = append(rows, strings.Fields(body)...), errors.Join(err, readErr)
	}
	return strings.Join(rows, " "), err
}
