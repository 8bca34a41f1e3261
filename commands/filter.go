package commands

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/period"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

var (
	aboutParam = Param{Name: "about", Help: "a period such as last quarter, and any cluster, ID, object or person", Optional: true, Rest: true}
	// fieldParams are named for the store's fields.
	fieldParams = []Param{
		{Name: string(store.ByCluster), Help: "a cluster's name"},
		{Name: string(store.ByRun), Help: "a run's ID, such as R-7"},
		{Name: string(store.ByChange), Help: "a change's ID, such as C-12"},
		{Name: string(store.ByRequest), Help: "a request's ID, such as A-3"},
		{Name: string(store.ByApproval), Help: "an approval ID"},
		{Name: string(store.ByObject), Help: "a name, a namespace, NS/NAME or KIND/NS/NAME"},
		{Name: string(store.ByPerson), Help: "a mention, a name, a Slack user ID, or me"},
	}
	filterParams = append(slices.Clone(fieldParams),
		Param{Name: "since", Help: "such as 2026-08-01, August, 7d or last quarter"},
		Param{Name: "until", Help: "the last day, month or quarter to include"},
	)
)

// query is what a call asks of the record, within what its caller may read.
type query struct {
	store.Filter
	// said is the filters in words, as they were understood.
	said []string
}

// readable returns a filter for the clusters whose record a user may read. It has no
// clause if that is all of them.
func (s *Service) readable(ctx context.Context, c *Call) (f store.Filter, err error) {
	if c.From == Terminal {
		return f, nil
	}
	var open []store.Term
	var refusal error
	for _, name := range s.Config.ClusterNames() {
		switch err := s.admit(ctx, c, name, access.Reader); {
		case err == nil:
			open = append(open, store.ByCluster.Is(name))
		case model.Refused(err):
			refusal = err
		default:
			return f, err
		}
	}
	if len(open) == 0 {
		return f, refusal
	} else if refusal != nil {
		f.Require(open...)
	}
	return f, nil
}

// query reads the call's filters.
func (s *Service) query(ctx context.Context, c *Call) (q query, err error) {
	if q.Filter, err = s.readable(ctx, c); err != nil {
		return q, err
	}
	err = s.Store.View(func(tx *store.Tx) error {
		all := tx.Select(q.Filter)
		known := func(term store.Term) bool { return tx.Narrow(all, term).Len() > 0 }
		if err := c.sortWords(known); err != nil {
			return err
		}
		for _, p := range fieldParams {
			if value := c.Values[p.Name]; value != "" {
				term, said := c.term(store.Field(p.Name), value)
				q.Require(term)
				// A mention arrives as an ID, and reads better as the name.
				if last, _ := tx.Take(tx.Narrow(all, term).Before(math.MaxInt), 1); len(last) > 0 && term == store.ByPerson.Is(last[0].Actor.ID) {
					said = "by " + last[0].Actor.String()
				}
				q.said = append(q.said, said)
			}
		}
		// A cluster that is no longer configured can still be in the record.
		if typed := c.Values["cluster"]; typed != "" && s.Config != nil && !known(store.ByCluster.Is(typed)) {
			_, err := s.Config.Cluster(typed)
			return err
		}
		return nil
	})
	if err != nil {
		return q, err
	}
	when, err := c.period()
	if q.From, q.To = when.From, when.To; when != (period.Period{}) {
		q.said = append(q.said, when.String())
	}
	return q, err
}

// nameLike is one word that starts as a name does. Most dates do not.
var nameLike = regexp.MustCompile(`^[\pL@]\S*$`)

func (c *Call) period() (period.Period, error) {
	about, since, until := c.Values[aboutParam.Name], c.Values["since"], c.Values["until"]
	switch {
	case about == "":
		return period.Between(since, until, time.Now())
	case since == "" && until == "":
		when, err := period.Parse(about, time.Now())
		if err != nil && nameLike.MatchString(about) {
			err = model.Refuse("Nothing in the record is called %q, and it is no period. Check the spelling, or try 7d, August or last quarter.", prose.Clip(about, 60))
		}
		return when, err
	}
	return period.Period{}, model.Refuse("%q is nothing in the record, and since or until already gives the period. Leave one out.", about)
}

// sortWords gives each loose word that the record knows to its filter, and leaves the
// rest to be read as a period.
func (c *Call) sortWords(known func(store.Term) bool) error {
	about := c.Values[aboutParam.Name]
	if _, err := period.Parse(about, time.Now()); err == nil {
		return nil
	}
	var rest []string
	for _, word := range strings.Fields(about) {
		if option, _, named := strings.Cut(word, "="); named {
			if _, err := c.verb.param(option); err != nil {
				return err
			}
		}
		name := strings.TrimRight(word, punctuation)
		i := slices.IndexFunc(fieldParams, func(p Param) bool {
			term, _ := c.term(store.Field(p.Name), name)
			// A bare number is part of a date. A run's is given as R-7 or run=7.
			return c.Values[p.Name] == "" && strings.Trim(name, "0123456789") != "" && known(term)
		})
		if i < 0 {
			rest = append(rest, word)
		} else {
			c.Values[fieldParams[i].Name] = name
		}
	}
	c.Values[aboutParam.Name] = strings.Join(rest, " ")
	return nil
}

// term returns a filter's value as the index spells it, and in words.
func (c *Call) term(field store.Field, value string) (term store.Term, said string) {
	switch field {
	case store.ByPerson:
		if value = strings.TrimPrefix(value, "@"); strings.EqualFold(value, "me") {
			value = cmp.Or(c.By.ID, c.By.Name)
		}
		return field.Is(value), "by " + value
	case store.ByApproval:
		return field.Is(value), "under " + value
	case store.ByCluster:
		return field.Is(value), "in " + value
	}
	if m := looseID.FindStringSubmatch(strings.ToUpper(value)); m != nil && idNouns[string(field)] != "" {
		value = cmp.Or(m[1], idNouns[string(field)]) + "-" + m[2]
	}
	return field.Is(value), "about " + value
}

// again is a command with the call's filters, and then some more words.
func (c *Call) again(verb string, more ...string) []string {
	words := strings.Fields(verb)
	for _, p := range append([]Param{aboutParam}, filterParams...) {
		if value := c.Values[p.Name]; value != "" {
			words = append(words, p.Name+"="+value)
		}
	}
	return append(words, more...)
}
