package snapshot

import (
	"cmp"
	"slices"
)

// Item is one object, trimmed to what a snapshot keeps. Items never change, so a
// watch can hold them and build many snapshots from them.
type Item struct {
	Namespace, Name string

	pod    *Pod
	object Object
}

func (i Item) compare(o Item) int {
	if i.Namespace != o.Namespace {
		return cmp.Compare(i.Namespace, o.Namespace)
	}
	return cmp.Compare(i.Name, o.Name)
}

// List is items in order of namespace and name.
type List []Item

// Sorted makes a list of items, in place.
func Sorted(items []Item) List {
	slices.SortFunc(items, Item.compare)
	return items
}

// Put adds an item to a list of one kind, or replaces the one of its name.
func (l *List) Put(item Item) {
	if at, found := slices.BinarySearchFunc(*l, item, Item.compare); found {
		(*l)[at] = item
	} else {
		*l = slices.Insert(*l, at, item)
	}
}

// Remove takes the named item out of a list of one kind.
func (l *List) Remove(namespace, name string) {
	if at, found := slices.BinarySearchFunc(*l, Item{Namespace: namespace, Name: name}, Item.compare); found {
		*l = slices.Delete(*l, at, at+1)
	}
}
