package function

import (
	"strconv"
	"strings"
)

const (
	badPath      problem = `the path is not valid; write it as '$.key."other key"[0][#-1]', '/key/0' or 'key'`
	wildcardPath problem = "a path cannot have a wildcard; take the elements by position, as in unnest(range(json_array_length(j)))"
)

// follow returns the value at a JSONPath, a JSON Pointer or a bare key. It
// reads the whole path even if the value is absent, so that a bad one always fails.
func (v jsonValue) follow(path string) (jsonValue, problem) {
	switch {
	case path == "":
		return v, ""
	case path[0] == '/':
		return v.followPointer(path[1:]), ""
	case path[0] != '$':
		return v.field(path), ""
	}
	var why problem
	for path = path[1:]; path != "" && why == ""; {
		switch {
		case strings.HasPrefix(path, ".*"), strings.HasPrefix(path, "[*"), strings.HasPrefix(path, ".."):
			why = wildcardPath
		case path[0] == '.':
			var key string
			key, path, why = cutKey(path[1:])
			v = v.field(key)
		case path[0] == '[':
			v, path, why = v.followIndex(path[1:])
		default:
			why = badPath
		}
	}
	return v, why
}

func cutKey(path string) (key, rest string, why problem) {
	if !strings.HasPrefix(path, `"`) {
		end := strings.IndexAny(path, ".[")
		if end < 0 {
			end = len(path)
		}
		return path[:end], path[end:], check(end > 0, badPath)
	}
	for rest = path[1:]; ; {
		end := strings.IndexAny(rest, `"\`)
		switch {
		case end < 0:
			return "", "", badPath
		case rest[end] == '"':
			key += rest[:end]
			return key, rest[end+1:], check(key != "", badPath)
		case strings.HasPrefix(rest[end+1:], `"`), strings.HasPrefix(rest[end+1:], `\`):
			key, rest = key+rest[:end]+rest[end+1:end+2], rest[end+2:]
		default:
			key, rest = key+rest[:end+1], rest[end+1:]
		}
	}
}

func (v jsonValue) followIndex(path string) (element jsonValue, rest string, why problem) {
	digits, rest, closed := strings.Cut(path, "]")
	if digits == "#" && closed {
		return "", rest, ""
	}
	if strings.HasPrefix(digits, "#-") {
		digits = digits[1:]
	}
	index, err := strconv.ParseInt(digits, 10, 64)
	return v.element(index), rest, check(closed && err == nil && digits[0] != '+', badPath)
}

func (v jsonValue) followPointer(path string) jsonValue {
	for step := range strings.SplitSeq(path, "/") {
		if !strings.HasPrefix(string(v), "[") {
			v = v.field(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		} else if index, err := strconv.ParseUint(step, 10, 63); err == nil && (step[0] != '0' || step == "0") {
			v = v.element(int64(index))
		} else {
			return ""
		}
	}
	return v
}
