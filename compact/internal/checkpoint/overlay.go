package checkpoint

import "slices"

// Overlay is what was changed in the kept messages since a history was last rewritten,
// and must be changed alike in each later request. It holds no text. Its JSON is stored.
type Overlay struct {
	// Under is the ID of the checkpoint that it was made for.
	Under   uint64   `json:"under"`
	Recalls []Recall `json:"recalls,omitempty"`
	// ToolOutput is set if the passages are numbered with programs' output among them.
	ToolOutput bool `json:"tool_output,omitempty"`
	// Voided is how many messages have lost their signed thinking.
	Voided int `json:"voided,omitempty"`
}

// Recall names the passages that one user message opens with.
type Recall struct {
	Message  int     `json:"message"`
	Passages []int32 `json:"passages"`
	Weight   int     `json:"weight"`
}

// With returns o with a recall for a later message.
func (o Overlay) With(r Recall) Overlay {
	o.Recalls = append(slices.Clip(o.Recalls), r)
	return o
}

// Answers reports whether o has a recall for a message, which is the last that may have one.
func (o *Overlay) Answers(message int) bool {
	return len(o.Recalls) > 0 && o.Recalls[len(o.Recalls)-1].Message >= message
}

// Weight is that of all the recalls.
func (o *Overlay) Weight() (weight int) {
	for _, r := range o.Recalls {
		weight += r.Weight
	}
	return weight
}

// Passages yields those of all the recalls.
func (o *Overlay) Passages(yield func(int32) bool) {
	for _, r := range o.Recalls {
		for _, passage := range r.Passages {
			if !yield(passage) {
				return
			}
		}
	}
}

// Bytes is about the memory that o holds.
func (o *Overlay) Bytes() (size int) {
	for _, r := range o.Recalls {
		size += 40 + 4*cap(r.Passages)
	}
	return size
}
