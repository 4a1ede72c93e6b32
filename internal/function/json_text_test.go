package function

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func FuzzJSONText(f *testing.F) {
	f.Add(` {"a": [1, 2.50, {"b\"": null}], "\ud83d\ude00": "\\"} `, `$.a[#-1]."b\""`)
	f.Add(`[[], {}, -0, 1e2, "]"]`, "/4")
	f.Add(`"\ud800"`, `$."\`)
	f.Fuzz(func(t *testing.T, document, path string) {
		var want, got any
		if !new(Frame).validJSON(document) || json.Unmarshal([]byte(document), &want) != nil {
			return
		}
		v := jsonValue(strings.Trim(document, jsonSpace))
		if compact := v.appendCompact(nil); json.Unmarshal(compact, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s", document, compact)
		}
		if part, _ := v.follow(path); part != "" && !json.Valid([]byte(part)) {
			t.Errorf("%s at %s is %s", document, path, part)
		}
	})
}
