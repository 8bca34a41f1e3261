package config

import (
	"fmt"
	"os"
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
		content, err := os.ReadFile(s.File)
		if err != nil {
			return "", err
		}
		value, source = string(content), "the file "+s.File
	}
	if value = strings.Trim(value, "\ufeff \t\r\n"); value == "" {
		return "", fmt.Errorf("%s is empty; put the token there", source)
	}
	return value, nil
}

func (s *Secret) settle(k key, defaultEnv string) {
	if *s == (Secret{}) {
		s.Env = defaultEnv
	}
	k.must((s.Env == "") != (s.File == ""), "give env or file, one of the two")
}
