package function

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// zoneArchive is release 2025c of the IANA time zone database, which is in the
// public domain, as compiled in lib/time/zoneinfo.zip of the Go distribution.
// The time package would prefer the host's rules, which differ between hosts.
//
//go:embed zoneinfo.zip
var zoneArchive string

var zoneFiles = sync.OnceValues(func() (*zip.Reader, error) {
	return zip.NewReader(strings.NewReader(zoneArchive), int64(len(zoneArchive)))
})

func zoneFunctions() []Function {
	return []Function{define("timezone", "Also written `t AT TIME ZONE zone`. Gives the instant at which a zone's clocks show a TIMESTAMP, "+
		"or what they show at a TIMESTAMPTZ. A time that they show twice is the later; one that they skip is read as if they had not changed.",
		takes(varchar, timestamp).gives(timestampTZ, convertZone((*zone).toInstant)),
		takes(varchar, timestampTZ).gives(timestamp, convertZone((*zone).toLocal)))}
}

func convertZone(convert func(*zone, int64) (int64, problem)) planned {
	return specialised(0, func(name string) (kernel, error) {
		_, err := loadZone(name)
		return kernel{fallible: true, run: func(f *Frame) {
			z := f.zoneNamed(name)
			for row := range f.needed {
				var why problem
				if f.out.Ints[row], why = convert(z, f.args[1].Ints[row]); why != "" {
					f.fail(row, why)
				}
			}
		}}, err
	})
}

// A zone converts times. It remembers the last offset that it found, so each
// goroutine needs a copy of its own.
type zone struct {
	rules    *time.Location
	from, to int64 // the seconds in which offset holds
	offset   int64 // microseconds east of UTC
}

// loadZone takes a name in any letter case.
func loadZone(name string) (zone, error) {
	archive, err := zoneFiles()
	if err != nil {
		return zone{}, err
	}
	for _, file := range archive.File {
		if strings.EqualFold(file.Name, name) {
			data, err := fs.ReadFile(archive, file.Name)
			if err != nil {
				return zone{}, err
			}
			rules, err := time.LoadLocationFromTZData(file.Name, data)
			return zone{rules: rules}, err
		}
	}
	unknown := invalid("there is no time zone %s", text.Quote(name)).
		WithHint("use a name from the IANA database, such as 'America/New_York' or 'UTC'")
	if !strings.Contains(name, "/") || len(name) > maxExcerpt {
		return zone{}, unknown // an abbreviation's nearest neighbour is another place
	}
	names := make([]string, len(archive.File))
	for i, file := range archive.File {
		names[i] = file.Name
	}
	return zone{}, unknown.Suggest(name, names)
}

func (z *zone) offsetAt(second int64) int64 {
	if second < z.from || second >= z.to {
		t := time.Unix(second, 0).In(z.rules)
		_, offset := t.Zone()
		from, to := t.ZoneBounds()
		z.from, z.to, z.offset = math.MinInt64, math.MaxInt64, int64(offset)*vector.Second
		if !from.IsZero() {
			z.from = from.Unix()
		}
		if !to.IsZero() {
			z.to = to.Unix()
		}
	}
	return z.offset
}

func (z *zone) toLocal(t int64) (int64, problem) {
	return addMicros(t, z.offsetAt(floorDiv(t, vector.Second)))
}

// toInstant prefers the offset that holds a day later, if the result bears it out.
func (z *zone) toInstant(local int64) (int64, problem) {
	const day = vector.Day / vector.Second
	second := floorDiv(local, vector.Second)
	offset := z.offsetAt(second + day)
	if z.offsetAt(second-offset/vector.Second) != offset {
		offset = z.offsetAt(second - day)
	}
	return addMicros(local, -offset)
}

func addMicros(t, micros int64) (int64, problem) {
	return makeTimestamp(timestampToDate(t), floorMod(t, vector.Day)+micros)
}

// zoneNamed returns a zone that has no rules if the name is unknown.
func (f *Frame) zoneNamed(name string) *zone {
	z := f.zones[name]
	if z == nil {
		if f.zones == nil || len(f.zones) == maxSpecialisations {
			f.zones = map[string]*zone{}
		}
		loaded, _ := loadZone(name)
		z = &loaded
		f.zones[strings.Clone(name)] = z
	}
	return z
}
