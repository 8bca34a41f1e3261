package view

import (
	"strings"

	"github.com/sluice/sluice/internal/prose"
)

// Lines counts the places at which Cut can end the view.
func (v View) Lines() int {
	total := 0
	for _, b := range v.Blocks {
		n, _ := split(b)
		total += n
	}
	return total
}

// Cut keeps the first n lines of the blocks, and notes how many were left out.
func (v View) Cut(n int) View {
	left := v.Lines() - n
	if left <= 0 {
		return v
	}
	blocks := v.Blocks
	v.Blocks = nil
	for _, b := range blocks {
		if n == 0 {
			break
		}
		lines, first := split(b)
		v.Add(first(min(lines, n)))
		n -= min(lines, n)
	}
	v.Add(Note(T("{}", strings.TrimSpace(prose.Count(left, "more line")+" left out for length. "+v.More))))
	return v
}

// split returns how many lines a block has, and a way to take the first few.
func split(b Block) (int, func(int) Block) {
	switch b := b.(type) {
	case Heading:
		return 0, func(int) Block { return b }
	case List:
		return len(b), func(n int) Block { return b[:n] }
	case Facts:
		return len(b), func(n int) Block { return b[:n] }
	case Table:
		return len(b.Rows), func(n int) Block { return Table{Header: b.Header, Rows: b.Rows[:n]} }
	case Diff:
		return len(b.Lines), func(n int) Block { return Diff{Object: b.Object, Lines: b.Lines[:n]} }
	case Pre:
		lines := strings.Split(string(b), "\n")
		return len(lines), func(n int) Block { return Pre(strings.Join(lines[:n], "\n")) }
	}
	return 1, func(int) Block { return b }
}
