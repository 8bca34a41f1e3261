package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes is far above what a few hundred clusters need, or any token.
const maxBytes = 1 << 20

func readText(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if len(text) > maxBytes {
		return "", errors.New("it is larger than 1 MiB; check that this is the right file")
	}
	return string(text), err
}

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

// decode goes by way of JSON, whose decoder ignores letter case and knows each key's path.
func decode(text string, cfg *Config) error {
	var document, second any
	documents := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\u00a0", " ")))
	if err := cmp.Or(documents.Decode(&document), documents.Decode(&second)); err != nil && !errors.Is(err, io.EOF) {
		if tab := tabIndent.FindStringIndex(text); tab != nil {
			return fmt.Errorf("line %d is indented with a tab; use spaces (%w)", strings.Count(text[:tab[0]], "\n")+1, err)
		}
		return err
	} else if second != nil {
		return errors.New("it holds more than one YAML document; take out the --- line and merge them")
	}
	encoded, err := json.Marshal(document, json.Deterministic(true))
	if err == nil {
		err = json.Unmarshal(encoded, cfg, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true), json.WithUnmarshalers(values))
	}
	return explain(err)
}

// advice says how to write a value.
type advice string

func (a advice) Error() string { return string(a) }

// values refuses a zero, which would pass for a key that was left out and get its default.
var values = json.JoinUnmarshalers(
	scalar(func(text string, n *int) (err error) {
		if *n, err = strconv.Atoi(text); err != nil || *n < 1 {
			return advice("write a whole number, 1 or more")
		}
		return nil
	}),
	scalar(func(text string, d *Duration) (err error) {
		if d.Duration, err = time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", ""))); err != nil || d.Duration <= 0 {
			return advice("write a length of time above zero, such as 90s, 30m or 2h")
		}
		return nil
	}),
	scalar(func(text string, f *float64) error { return json.Unmarshal([]byte(text), f) }),
	scalar(func(text string, b *bool) error { return yaml.Unmarshal([]byte(text), b) }), // It takes yes and off too.
	json.UnmarshalFunc(func(value []byte, f *Floors) error { return json.Unmarshal(value, (*map[string]int)(f)) }),
	json.UnmarshalFunc(func(value []byte, s *string) error {
		if err := json.Unmarshal(value, s); err != nil || strings.TrimLeft(*s, "“‘") == *s {
			return err
		}
		return advice("use straight quotes")
	}),
)

// scalar reads a value the same with or without quotes. A key with no value is left out.
func scalar[T any](parse func(text string, into *T) error) *json.Unmarshalers {
	return json.UnmarshalFunc(func(value []byte, into *T) error {
		if string(value) == "null" {
			return nil
		}
		return parse(strings.Trim(string(value), `"`), into)
	})
}

// explain names the key at fault. It never repeats the value, which may be a token.
func explain(err error) error {
	if twice, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("%s: it is given twice", pathOf(twice.JSONPointer))
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	how, advised := errors.AsType[advice](err)
	switch {
	case advised:
	case errors.Is(err, json.ErrUnknownName):
		how = "there is no such key; see docs/configuration.md"
	default:
		how = shapeOf(wrong.GoType)
	}
	return fmt.Errorf("%s: %w", pathOf(wrong.JSONPointer), how)
}

func shapeOf(t reflect.Type) advice {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Secret]():
		return "write {env: NAME} or {file: PATH}; no token goes in this file"
	case kind == reflect.Pointer:
		return shapeOf(t.Elem())
	case kind == reflect.Struct, kind == reflect.Map:
		return "write keys and values here, each as key: value"
	case kind == reflect.Slice:
		return "write a list, as in [a, b]"
	case kind == reflect.Bool:
		return "write true or false"
	case kind == reflect.String:
		return "write text, in quotes if it could pass for something else"
	}
	return "write a number"
}

func pathOf(pointer jsontext.Pointer) string {
	var k key
	for token := range pointer.Tokens() {
		if i, err := strconv.Atoi(token); err == nil {
			k = k.index(i)
		} else {
			k = k.at(token)
		}
	}
	return cmp.Or(k.path, "the top of the file")
}
