// Package tuning holds every fraction that shapes what is forwarded, each with its
// reason. A change to one may change the golden requests, and costs users a cold prompt cache.
//
// A figure with a data set's name is from replaying that set with and without the
// fraction. The others are from made-up conversations. Both used stand-ins for the models.
package tuning

// Shares of the usable window.
const (
	// MinGain is what a compaction must free to be worth a summary. Without it, a
	// chat whose system prompt fills nine tenths of the window waits for one on most turns.
	MinGain = 0.08
	// MinFreeGain is what one that needs no summary must free. Without it, that chat is cut
	// on every turn; at MinGain, crowded agents are past danger up to three times as often.
	MinFreeGain = MinGain / 2
	// Brim is as full as a request is made when danger cannot be kept to. The rest is for
	// error in the estimate: without it, five times as many long pastes are refused.
	Brim = 0.97
	// LeastTail is what a cut is moved back to keep, when keep_recent messages do not fit.
	// Without it, some cuts keep under a tenth of the window.
	LeastTail = 1.0 / 6
	// RecentSteps is enough of an agent's latest steps, however few messages that is.
	RecentSteps = 0.2
	// StepsPastSummary is how far an agent's cut goes past the end of its summary. Those steps are thinned and excerpted.
	StepsPastSummary = 0.2
	// Headroom below warn is what the recap tries to leave beside long recent
	// messages. It puts off the next cut, which saves 1 to 2% of mini-swe-agent's cost.
	Headroom = 0.15
	// ScantRecap is the room kept for the recap before a tool result is trimmed.
	// Without it, a crowded agent with huge results is compacted a tenth more often.
	ScantRecap = 0.06
	// LeastBelowDanger is the least room below danger that the recap makes do with. With less, it goes
	// past danger rather than vanish: beside long pastes, the task is lost 40% less often.
	LeastBelowDanger = ScantRecap / 2
	// RecapPastDanger bounds the recap of a request that is past danger already.
	// Under a low danger, it saves 4% of the uncached tokens.
	RecapPastDanger = MinGain
	// DraftMargin makes a summary reach further than expected, for a long next turn.
	// It saves about 5% of the summaries and waits of an agent with a few large results.
	DraftMargin = 0.20
	// CutForRecall is what a cut must free to be made for a recall's sake, in place of a sweep.
	CutForRecall = 0.15
	// RoomForRecalls bounds how far below the target a cut aims, where recalls have been taking room.
	// From 0.10 to 0.15, KdConv costs up to 9% less and LoCoMo, with fewer recent messages, recalls about a point less.
	RoomForRecalls = 0.11
	// Unsummarized is the most that a cut leaves to excerpts, beside one step, rather than wait
	// for a draft to be extended. The next summary takes those messages in.
	Unsummarized = 0.35
	// Crowded is the share at which system messages and tools alone are past the
	// default target. It decides only whether the operator is told.
	Crowded = 0.5
)

// Shares of the room that is left by what no compaction can remove.
const (
	// Recap bounds the summary and the notes together. With no bound they displace
	// recent messages: mini-swe-agent keeps 95% of those, not all.
	Recap = 0.28
	// Standing bounds the client's own instructions and system entries that are carried past a cut.
	// It holds a long CLAUDE.md beside an agent's prompt in a window of 32k, and leaves the recent messages some room.
	Standing = 0.4
	// Recall bounds the passages that are quoted for one message. With no bound,
	// LoCoMo costs twice as much, for two more points of recall.
	Recall = 0.25
	// HighestCut, of the room below danger, is where a cut may land if warn is too close to
	// the fixed part. Under a system prompt of 60%, it keeps a sixth more of the recent messages.
	HighestCut = 0.7
	// NewestExchange, of the room below the brim, is what the newest exchange may take before it is
	// trimmed. Under a system prompt of 82%, a large result keeps five times what danger would leave it.
	NewestExchange = 0.75
	// TrimSlack of the room for trimmed results stays free, so that a short step can
	// follow without a new cut.
	TrimSlack = 0.04
	// RecapBelowDanger is what the recap takes of the room that a long newest exchange
	// leaves below danger. If it takes all, a crowded agent is compacted 8% more often.
	RecapBelowDanger = 0.8
	// RecapBelowBrim is the same for the room below the brim. If the recap takes all,
	// three times as many long pastes are refused.
	RecapBelowBrim = 0.7
)

const (
	// RecapOfTarget leaves the recent messages room under a low target. Without it, a
	// chat of long messages with a target of 0.3 waits for nearly three times as many summaries.
	RecapOfTarget = 0.6
	// LeastRecap is the share of the recap that stays beside long recent messages. With none, mini-swe-agent
	// misses four times the identifiers or more; with all, a chat of long messages waits about twice as often.
	LeastRecap = 0.75
	// Outgrown is the growth of a window at which a checkpoint is given up, so that a
	// mistaken window does not cut a chat for good. A smaller one is not worth a cold cache.
	Outgrown = 1.5
)

// The most that each part may take of the recap. They are served in this order,
// and add up to more than the whole, as few conversations have them all.
const (
	// Summary keeps a wordy model from displacing nearly all the notes.
	Summary = 0.35
	// Pins and LaterSystem, when there are hundreds, would leave nothing of the user's statements.
	Pins        = 0.50
	LaterSystem = 0.40
	// FirstRequest keeps a long task from displacing the names. Without it,
	// mini-swe-agent misses five times the identifiers or more.
	FirstRequest = 0.36
	// Instructions, when there are hundreds, would displace two thirds of the names.
	Instructions = 0.15
	// Names would displace old steps, which a model can make more of.
	Names = 0.22
	// Excerpts would displace half of the user's statements.
	Excerpts = 0.30
	// Changed lists files, of which a long run has hundreds.
	Changed = 0.06
	// Statements would fill what is left: on LoCoMo, a fifth more summaries for half a point of recall.
	Statements = 0.68
	// AgentStatements is less, as an agent has its latest requests in place.
	AgentStatements = 0.15
)

// Oversized is what a pin or a system message keeps of its part's room, if it is
// too long for all of it. The rest keeps the older ones from being displaced.
const Oversized = 2.0 / 3

// The worth of a user's sentence.
const (
	// IsRule puts what plainly reads as one before any statement. MayBeRule is for a weaker wording,
	// such as a negation, and IsAcknowledged for a short message that got an unusually short answer.
	IsRule         = 3
	MayBeRule      = 1
	IsAcknowledged = 1.25
	// IsRoutine is for a sentence whose pairs of words are all common in the user's others, and falls to
	// nothing for one with the share Novel of rare pairs. It outweighs all that a statement can earn.
	IsRoutine = -3.5
	Novel     = 0.4
	// Crowding is the share of routine sentences from which that counts in full. Below half of it,
	// it does not count: a few, such as date lines, crowd out nothing and are worth their room.
	Crowding = 0.5
	// RareWord counts for each word that the user has hardly used elsewhere, up to RareWords.
	RareWord  = 0.1
	RareWords = 0.3
	// IsData is for a list or JSON, which a summary does not keep word for word.
	IsData = 1
	// Recency is the worth of being the newest. Without it, the oldest instructions stay and the newest go.
	Recency = 0.5
	// HasNumber, AboutSelf, and ProperName for each up to ProperNames, mark the facts that are
	// asked for later. Each is worth 0.4 to 1.1 points of recall on LoCoMo or BEAM.
	HasNumber   = 1
	AboutSelf   = 0.5
	ProperName  = 0.25
	ProperNames = 0.5
	// IsQuestion ranks a question, which states little, below a statement. It is worth a tenth of a point on KdConv.
	IsQuestion = -1
)

// What ties a later sentence of the user's to an earlier one. A word that only the two of them hold counts 1.
const (
	// RuleTie is enough for a rule, HintTie for what may be one, and StatementTie for any other sentence.
	HintTie      = 0.7
	RuleTie      = 0.45
	StatementTie = 3
	// ChangeTie multiplies the tie of a sentence that is worded as a change or as a rule.
	ChangeTie = 2
	// GramTie is for a word whose grams are all shared, so that a third of them tie a rule.
	GramTie = 1.5
	// UnspacedTie is for a character or a pair of them, as a word of two characters counts three times.
	UnspacedTie = 0.5
)

// The worth of a mention of a name.
const (
	// A mention of a name counts half when it is NameAge messages old, or is one of NameCrowd in
	// its message, as in a listing. Without either, mini-swe-agent misses about a quarter more identifiers.
	NameAge   = 10
	NameCrowd = 10
)

// What stays in place of the messages before a cut.
const (
	// InPlace is the share of the recap's room that the task and an agent's working state may take.
	InPlace = 0.6
	// Task, of the room that the system prompt and tools leave, bounds the task in hand with its plan.
	Task = 0.35
	// Requests, of the same room, bounds the user's other requests.
	Requests = 0.05
	// OldSteps is how far above the target an agent's old steps may fill the window, and LeastOldSteps, of the room
	// that the system prompt and tools leave, what they get however much else there is.
	OldSteps      = 0.01
	LeastOldSteps = 0.08
	// StepReach is how many windows back steps are looked for. A line's worth is divided by 1 + StepAge times those windows.
	StepReach = 8
	StepAge   = 2
	// OwnLine is the worth of a line that the assistant wrote. One that it read is worth 1/√(1 + n/LongResult) in a result of weight n.
	// LookLine is that of a call of one line which changes nothing.
	OwnLine    = 3
	LookLine   = 0.5
	LongResult = 500
)

// The summarizer's prompt.
const (
	// Chunk is a transcript's share of the summarizer's window. It leaves room for the summary so
	// far, for the answer with its reasoning, and for a denser tokenizer, so that no call is refused.
	Chunk = 0.55
	// SummaryOfChunk bounds the summary, which a summarizer with a small window would otherwise cut short.
	SummaryOfChunk = 0.25
	// OutputOfChunk is kept of a program's output or a call: its two ends say what happened,
	// and hold its errors. That saves a tenth of mini-swe-agent's summary calls.
	OutputOfChunk = 1.0 / 30
	// ExcerptsOfSummary is the room for messages beyond the reach of all chunks. More would clip the summary so far.
	ExcerptsOfSummary = 0.5
	// ShortestSequel is the share of a summary's length that the window must have room for beside
	// the chat, for the chat's own model to write it from its cache. With less, it is given a transcript.
	ShortestSequel = 0.5
	// WeightPerWord turns a summary's room into the words to ask for. A word is about
	// 1.4 tokens, and models run over: asked for a word a token, they are clipped or cut short.
	WeightPerWord = 2
	// Echo is the share of an answer's words that must be the instruction's, before it is asked whether it tells anything.
	Echo = 0.25
	// Overrun is how many times its room a summary may be when it is passed on. With less, a wordy one
	// loses its middle; with no bound, one that rambles doubles the calls.
	Overrun = 2
)

// A recall is paid for in full once, and then takes room until a cut or a sweep, which costs
// the cache. So only a short question that is well matched gets all the room.
const (
	// FullMatch is the share of a message's terms, by rarity, that one passage must hold.
	// It saves 9% of the cost of LoCoMo and BEAM, for at most half a point of recall.
	FullMatch = 0.3
	// UnknownTerm is what a term that occurs nowhere counts for in that share, against one that
	// occurs once. In full it loses 0.1 to 0.3 points of recall; as nothing it costs 2% more.
	UnknownTerm = 0.3
	// StatementRecall is the share of the room for a message that asks nothing. What that recalls stays,
	// and shortens the next question's recall. At 0.3, LoCoMo and KdConv cost about 5% more where a cache has breakpoints.
	StatementRecall = 0.15
	// MinStatement is the least share that such a message must earn to get any. It saves 4 to 6% on BEAM and LoCoMo.
	MinStatement = 0.6
	// ShortestRecall is the share of a recall that must fit for it to be shortened, with no room made.
	// A higher one recalls more and sweeps more: at 0.8, KdConv costs a tenth more than at 0.5 where a cache has breakpoints.
	ShortestRecall = 0.6
	// UsualRecall is the share of its room that a question is expected to take, when a cut is priced.
	UsualRecall = 0.5
)

// The ranking of passages.
const (
	// Saturation and LengthBias are BM25's k1 and b, both low because passages are short.
	// The usual 1.2 and 0.75 recall a third of a point less on LoCoMo and BEAM.
	Saturation = 0.8
	LengthBias = 0.3
	// An answer seldom repeats the words of its question, but is near them, and mostly after. So a term also
	// pulls on the passages around it. PullAfter is worth nine points of recall on LoCoMo, and PullBack 0.8 on KdConv.
	PullAfter = 0.22
	PullBack  = 0.1
	// A pull ends where it has faded to FaintestPull, or FaintestPullBack. That bounds
	// the work, and a rare term's quotation is 15% shorter for it.
	FaintestPull     = 0.05
	FaintestPullBack = 2 * FaintestPull
	// GramWeight is that of four letters of a word against a whole term, as a word has several.
	GramWeight = 0.3
	// CommonGram is the share of the passages beyond which a gram is an ending or a prefix, and is left out.
	CommonGram = 0.1
	// MaxUserBoost bounds how much the user's passages are favoured where the assistant writes more.
	MaxUserBoost = 3
	// WeakestMatch is the least share of the best score that is quoted. It keeps a word that most passages hold from
	// filling the room. At 0.15, BEAM's recalls are about a fifth longer, and those of LoCoMo and KdConv find under half a point more.
	WeakestMatch = 0.25
)
