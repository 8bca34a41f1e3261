package model

// Commit routes a fix through the Git repository that a reconciler follows.
type Commit struct {
	Repository string `json:"repository"`
	Branch     string `json:"branch"`
	File       string `json:"file"`
	// Was holds each field's old value as the file spells it, so that the undo
	// gives back the same bytes.
	Was []string `json:"was,omitempty"`
}

// Hold keeps a reconciler from undoing a fix. It has a Key or an Application.
type Hold struct {
	// Reconciler names what is held off, for people.
	Reconciler string `json:"reconciler"`
	// Key is the label or annotation that Flux honours on the object itself.
	Key string `json:"key,omitempty"`
	// Application gets an element in its ignoreDifferences: Argo CD has no hold on the object.
	Application Ref `json:"application,omitzero"`
}

// KindApplication is Argo CD's.
const KindApplication = "Application"

// FieldOwner is a manager that owned a field before Sluice set it.
type FieldOwner struct {
	Field       []string `json:"field"`
	Manager     string   `json:"manager"`
	Operation   string   `json:"operation"`
	APIVersion  string   `json:"apiVersion"`
	Subresource string   `json:"subresource,omitempty"`
}
