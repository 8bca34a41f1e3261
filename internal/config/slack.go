package config

import (
	"cmp"
	"regexp"
	"strings"
)

// Slack is how Sluice reaches its workspace.
type Slack struct {
	// Command is the slash command, as the app's manifest has it.
	Command string `json:"command"`
	// Channel is the default for clusters that name none.
	Channel  string `json:"channel"`
	BotToken Secret `json:"botToken"`
	AppToken Secret `json:"appToken"`
	APIURL   string `json:"apiURL"`
}

var slashCommand = regexp.MustCompile(`^/[a-z0-9_-]{1,31}$`)

func (s *Slack) settle(k key) {
	s.Command = strings.ToLower(cmp.Or(s.Command, "/sluice"))
	k.at("command").matches(s.Command, slashCommand, "a slash command, such as /sluice")
	if s.Channel != "" {
		k.at("channel").channel(&s.Channel)
	}
	s.BotToken.settle(k.at("botToken"), "SLACK_BOT_TOKEN")
	s.AppToken.settle(k.at("appToken"), "SLACK_APP_TOKEN")
	s.APIURL = strings.TrimSuffix(cmp.Or(s.APIURL, "https://slack.com/api"), "/") + "/"
	k.at("apiURL").endpoint(s.APIURL)
}
