package tokens

// Estimate returns about how many tokens a modern tokenizer makes of text.
func Estimate(text string) int {
	return (len(text) + 3) / 4
}
