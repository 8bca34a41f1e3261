package autoscaler

import (
	"regexp"
	"strconv"
	"strings"
)

const textHeading = "Cluster-autoscaler status at "

// A number counts only when something follows it: one cut short would be too small.
var textCount = regexp.MustCompile(`(\w+)=(\d{1,9})[ ,)]`)

func parseText(text string) Status {
	var s Status
	group := &s.Cluster
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if written, ok := strings.CutPrefix(line, textHeading); ok {
			s.Time = ParseTime(strings.TrimSuffix(written, ":"))
			continue
		}
		key, value, _ := strings.Cut(line, ":")
		state, counts, _ := strings.Cut(strings.TrimSpace(value), " ")
		switch key {
		case Initializing:
			s.State = Initializing
		case "Cluster-wide":
			s.State = Running
		case "NodeGroups":
			group = &Group{} // Lines with no name before them belong to no group.
		case "Name":
			s.Groups = append(s.Groups, Group{Name: state})
			group = &s.Groups[len(s.Groups)-1]
		case "Health":
			group.Health = state
			group.count(counts)
		case "ScaleUp":
			group.ScaleUp = state
		case "ScaleDown":
			group.ScaleDown = state
		}
	}
	return s
}

func (g *Group) count(text string) {
	fields := map[string]*int{
		"ready": &g.Ready, "unready": &g.Unready, "resourceUnready": &g.ResourceUnready, "longUnregistered": &g.LongUnregistered,
		"cloudProviderTarget": &g.Target, "minSize": &g.Min, "maxSize": &g.Max,
	}
	for _, pair := range textCount.FindAllStringSubmatch(text, -1) {
		if field := fields[pair[1]]; field != nil {
			*field, _ = strconv.Atoi(pair[2]) // Nine digits at most.
		}
	}
}
