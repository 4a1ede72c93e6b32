package format

import (
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/vector"
)

// ByteOrderMark may start a file of UTF-8 text, and is no part of its contents.
const ByteOrderMark = "\xef\xbb\xbf"

// CheckSignature refuses a file whose first bytes show that it is not UTF-8 text.
// Like [Input.Layout], it returns ErrShortHead until it can decide.
func CheckSignature(head []byte, whole bool) error {
	start := vector.View(head)
	undecided := len(start) < 2 || len(start) < len(ByteOrderMark) && strings.HasPrefix(ByteOrderMark, start)
	for _, other := range []struct{ signature, what, fix string }{
		{"\x1f\x8b", "compressed with gzip", "decompress it first: gunzip FILE"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd", "decompress it first: unzstd FILE"},
		{"PK\x03\x04", "a workbook or a zip archive", `save the sheet as "CSV UTF-8", or unpack the archive: unzip FILE`},
		{"\xff\xfe", "UTF-16 text", recode("UTF-16")},
		{"\xfe\xff", "UTF-16 text", recode("UTF-16")},
	} {
		if strings.HasPrefix(start, other.signature) {
			return refuse(other.what, other.fix)
		}
		undecided = undecided || strings.HasPrefix(other.signature, start)
	}
	// UTF-16 with no mark shows itself by the zero half of an ASCII character.
	switch {
	case len(start) > 1 && start[0] != 0 && start[1] == 0:
		return refuse("UTF-16 text", recode("UTF-16LE"))
	case len(start) > 1 && start[0] == 0 && start[1] != 0:
		return refuse("UTF-16 text", recode("UTF-16BE"))
	case undecided && !whole:
		return ErrShortHead
	default:
		return nil
	}
}

func refuse(what, fix string) error {
	return diag.New(diag.Failed, "the file is %s", what).WithHint("%s", fix)
}

func recode(encoding string) string {
	return "save it as UTF-8, or convert it: iconv -f " + encoding + " -t UTF-8 FILE > NEW_FILE"
}
