package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Secret says where a token is kept. The configuration never holds the token
// itself, so it can be logged and recorded whole.
type Secret struct {
	Env  string `json:"env,omitempty"`
	File string `json:"file,omitempty"`
}

// Read returns the token.
func (s Secret) Read() (string, error) {
	value, source := os.Getenv(s.Env), "the environment variable "+s.Env
	if s.File != "" {
		f, err := os.Open(s.File)
		if err != nil {
			return "", err
		}
		defer f.Close()
		source = "the file " + s.File
		if value, err = readText(f); err != nil {
			return "", fmt.Errorf("%s: %w", source, err)
		}
	}
	switch value = strings.Trim(value, "\ufeff \t\r\n"); {
	case value == "":
		return "", fmt.Errorf("%s is empty; put the token there", source)
	case strings.ContainsAny(value, "\r\n"):
		return "", fmt.Errorf("%s holds more than one line; put the token alone there", source)
	}
	return value, nil
}

var envName = regexp.MustCompile(`^\w*$`)

func (s *Secret) settle(k key, defaultEnv string) {
	if *s == (Secret{}) {
		s.Env = defaultEnv
	}
	k.must((s.Env == "") != (s.File == ""), "give env or file, one of the two")
	k.at("env").must(envName.MatchString(s.Env), "give the name of an environment variable, with no $, and not the token itself")
}
