package function

// A parsedTime is a text that was read, and where its clock digits lie. The
// rows of a log mostly differ only there, which spares the rest of the format.
type parsedTime struct {
	text     string
	micros   int64
	reusable bool
	clocks   [3]clockDigits // in the order of the text
	count    int
}

// clockDigits is a two-digit hour, minute or second.
type clockDigits struct {
	at                int
	value, high, unit int64
}

func (p *parsedTime) noteClock(at int, d *directive, value int64) {
	p.clocks[p.count] = clockDigits{at, value, d.high, d.unit}
	p.count++
}

// sameDay reads s if it differs from the text only by other valid clock digits.
func (p *parsedTime) sameDay(s string) (micros int64, ok bool) {
	if !p.reusable || len(s) != len(p.text) {
		return 0, false
	}
	micros, from := p.micros, 0
	for _, clock := range p.clocks[:p.count] {
		tens, ones := s[clock.at]-'0', s[clock.at+1]-'0'
		value := int64(tens)*10 + int64(ones)
		if ones > 9 || value > clock.high || s[from:clock.at] != p.text[from:clock.at] {
			return 0, false
		}
		micros, from = micros+(value-clock.value)*clock.unit, clock.at+2
	}
	return micros, s[from:] == p.text[from:]
}
