package demo

import (
	"fmt"
	"strings"
)

// message is a chat message, as far as the demo needs one.
type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// script is a conversation: the client sends each prompt, and the stand-in gives its reply.
type script struct {
	id, system string
	turns      []turn
	// summary is what the stand-in writes of it, given the topics that a summary request mentions.
	summary string
	topics  []string
}

type turn struct{ prompt, reply message }

func (s *script) say(question, answer string) {
	s.turns = append(s.turns, turn{message{Role: "user", Content: question}, message{Role: "assistant", Content: answer}})
}

// The detail is given once, in the trip's second turn, and asked for after its last.
const (
	detail        = "The spare key hangs behind the green rain barrel, and the padlock opens with 4172."
	finalQuestion = "Remind me: where is the spare key, and what opens the padlock?"
)

// trip plans a walk along an invented coast, day by day.
func trip() *script {
	s := &script{
		id: "coast-walk", system: "You help people plan walking trips. Be practical.",
		summary: "The user is planning a long walk along the coast, without a car and with vegetarian meals. " +
			"Route, bed and supper are settled for the stages around %s. Next: plan the following day.",
		topics: strings.Split("Saltby,Gull Point,Marram,Kelp Haven,Tern Bay,Shingleton,Cockle Ferry,Thrift Head,Samphire,"+
			"Limpet Cove,Wrack End,Plover Sands,Netherquay,Foghorn Ness,Eelgrass,Driftmouth,Puffin Stack,Lantern Rock,"+
			"Oyster Reach,Curlew Creek,Whelk Hythe,Seal Skerry,Spindrift,Anchor Green,Farlight", ","),
	}
	s.say("I want to walk the coast path from Saltby in September. I have no car, and I never eat meat. Help me plan it.",
		"Gladly. It divides into twenty-four stages, each ending in a village with a bed and a bus stop. September is a good choice: "+
			"the sea is still warm and the inns have room. For each stage we can settle the route, the weather and the evening.")
	s.say("First, is there somewhere to leave a suitcase until I come back?",
		"Yes, the rowing club lets walkers store luggage in its boathouse. "+detail+" Label the suitcase and put it on the top shelf, clear of the damp.")
	for day := 1; day < len(s.topics); day++ {
		pick := func(choices string) string {
			all := strings.Split(choices, "|")
			return all[day%len(all)]
		}
		from, to, distance := s.topics[day-1], s.topics[day], 13+day*7%11
		s.say(fmt.Sprintf(pick("Day %d: how do I get from %s to %s?|On to day %d, %s to %s. What is the path like?|What does day %d hold, between %s and %s?"), day, from, to),
			fmt.Sprintf("It is %d km with about %d m of ascent, so allow %d hours. You leave %s %s. The middle of the stage %s. "+
				"Stop for lunch %s, roughly %d km in. After that, %s, and you come down into %s %s. %s",
				distance, 120+day*130%520, distance/3, from,
				pick("along the sea wall, with the fishing boats below you|by a steep lane behind the chapel, which soon turns to grass|over the dunes, following the white marker posts|through a pine wood that shelters you from the wind"),
				pick("keeps to the cliff edge, and is narrow enough to need care when wet|crosses a salt marsh on boardwalks, with waders feeding on both sides|follows an old railway bed, level and quick underfoot|drops into three valleys in a row, each with a long flight of steps|runs on firm sand for as long as the tide allows"),
				pick("at the ruined lime kiln|on the bench above the seal colony|beside the stone circle|in the lee of the old signal station|at the spring under the hawthorns|by the wreck on the shingle|at the bird hide"), distance/2,
				pick("the way turns inland around a landslip|a farm track leads over open heath|the path climbs to the highest point of the day"), to,
				pick("past the lifeboat slip|between allotments and drying nets|by a cobbled packhorse bridge|along the bank of the estuary|through an orchard"),
				pick("Carry two litres of water, as there is no tap on the way.|Look at the tide table before you set out; the ford is only safe near low water.|If fog comes in, take the signed inland route, which adds half an hour.|Cattle graze the last fields, so keep to the wall.")))
		s.say(fmt.Sprintf(pick("What weather should I expect near %s?|How exposed is the approach to %s?|What should I wear on the way to %s?"), to),
			fmt.Sprintf("Around %s, expect about %d degrees by early afternoon. %s Have %s within reach, and set out by %d so that you are not hurried. %s", to, 14+day*5%6,
				pick("The wind is usually south-westerly, and so at your back.|Mornings often begin in sea mist, which lifts by ten.|Showers blow through quickly here, and the rock dries soon after.|There is no shade at all, and the glare off the water is strong.|It is the most sheltered part of the coast, and can feel close."),
				pick("a windproof jacket|a warm layer for the stops|waterproof trousers|a hat and sun cream"), 8+day%2,
				pick("In a gale, take the bus and walk it another day.|After heavy rain the clay is slippery, and poles help.|On a clear day you can see the islands from the last headland.")))
		s.say(fmt.Sprintf(pick("And the evening in %s?|Where should I sleep and eat in %s?|Is %s a good place for the night?|Any tips for %s itself?"), to),
			fmt.Sprintf("In %s, try %s, at about %d a night with breakfast. %s For supper, %s serves %s until %d. "+
				"If your legs are willing afterwards, %s. The shop opens at %d for the next day's bread and cheese, and should you want to skip a stage, %s.", to,
				pick("the inn on the quay|the hostel in the former school|the guest house by the green|the rooms above the bakery|the bunkhouse at the farm"), 35+day*9%40,
				pick("It has a drying room, which you may be glad of.|Ask for a room at the back, away from the early deliveries.|It is small, so book a week ahead."),
				pick("the harbour cafe|the village hall kitchen|the pub by the pump|a van on the promenade"),
				pick("leek and barley stew|mushroom pie with greens|a lentil curry|baked squash with sage|bean and tomato soup|spinach dumplings|a cheese and onion tart"), 8+day%2,
				pick("walk out along the breakwater for the sunset|the tidal pool is warm enough for a swim|the little museum of wrecks stays open late|there is often a fiddle playing somewhere|climb the church tower to see tomorrow's route"), 7+day%2,
				pick("a bus leaves from the square every two hours|the post boat takes passengers each morning|the branch line has four trains daily")))
	}
	s.say("Wonderful, many thanks!", "You are welcome. That is the whole coast planned.")
	return s
}

// agent is one request and a long tool loop.
func agent() *script {
	s := &script{
		id: "test-run", system: "You are a coding agent. Use the shell tool.",
		summary: "The user wants each package of the shop tested in turn, and the failures reported. Runs so far cover %s. Next: test the remaining packages.",
		topics:  strings.Fields("basket catalog checkout coupons invoices mailer orders payments refunds reviews shipping warehouse"),
	}
	prompt := message{Role: "user", Content: "Run the tests of each package of the shop, one at a time, and tell me what fails."}
	for i, name := range s.topics {
		call := toolCall{fmt.Sprintf("call_%d", i+1), "function", function{"shell", fmt.Sprintf(`{"command":"go test -v ./%s"}`, name)}}
		s.turns = append(s.turns, turn{prompt, message{Role: "assistant", Content: "Testing " + name + ".", ToolCalls: []toolCall{call}}})
		output := "$ go test -v ./" + name + "\n"
		for j, test := range strings.Fields("Create Read Update Delete List Paging Empty Duplicate Unicode Concurrent Timeout Retry Rollback Migration Export Import") {
			output += fmt.Sprintf("=== RUN   Test%s\n--- PASS: Test%[1]s (0.%02ds)\n", test, (i+3)*(j+5)%40)
		}
		prompt = message{Role: "tool", ToolCallID: call.ID, Content: output + "PASS\nok  shop/" + name}
	}
	s.turns = append(s.turns, turn{prompt, message{Role: "assistant", Content: "Nothing fails: all twelve packages pass."}})
	return s
}
