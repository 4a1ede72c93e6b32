package json

import (
	"math/bits"

	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// A minute remembers what a timestamp's text means apart from its seconds. In a
// stream of events, that part is nearly always one that was seen just before.
type minute struct {
	date, clock uint64 // the text's first two words, as in 2024-01- and 31T12:00
	zone        uint64 // what follows the seconds, with the closing quote; never 0 once set
	micros      int64
}

// minuteBits sets how many minutes are remembered.
const minuteBits = 8

func (d *decoder) convertTimestamps(f *field, v *vector.Vector) {
	data, values := d.data, v.Ints[:len(f.tokens)]
	for row, t := range f.tokens {
		start, end := int(t.start)+1, int(t.end)
		if !t.starts(data, '"') || end-start < len(`2024-01-31T12:00:00"`) {
			d.convertValue(f, v, row)
			continue
		}
		seconds := data.word(start + 16)
		tens, units, zoneAt := byte(seconds>>8)-'0', byte(seconds>>16)-'0', start+19
		micros := int64(tens*10+units) * vector.Second
		if byte(seconds>>24) == '.' {
			fraction := data.word(zoneAt + 1)
			zoneAt = data.skipDigits(zoneAt + 1)
			// Keep the digits before the first other byte, and of those the first six.
			others := nonDigits(fraction)
			micros += eightDigits(fraction & (others&-others>>7 - 1) << 16)
		}
		if byte(seconds) != ':' || tens > 5 || units > 9 || end-zoneAt > 8 {
			d.convertValue(f, v, row)
			continue
		}
		date, clock, zone := data.word(start), data.word(start+8), data.word(zoneAt)<<(8*(8-end+zoneAt)&63)
		known := &d.minutes[(clock^bits.RotateLeft64(zone, 32))*spread>>(64-minuteBits)]
		if (known.date^date)|(known.clock^clock)|(known.zone^zone) == 0 {
			values[row] = known.micros + micros
			continue
		}
		s := d.text[start : end-1]
		parsed, ok := text.ParseTimestamp(s)
		if values[row] = parsed; !ok {
			d.convertValue(f, v, row)
		} else if countsSeconds(s) {
			*known = minute{date, clock, zone, parsed - micros}
		}
	}
}

// countsSeconds reports whether bytes 17 and 18 of a valid timestamp are its
// seconds, and any other seconds would be valid too, which at 24:00 they are not.
func countsSeconds(s string) bool {
	return s[7] == '-' && (s[10] == 'T' || s[10] == ' ') && isDigit(s[11]) && s[11:13] < "24" && s[13] == ':'
}
