package chart_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart/pagedata"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	firstSession = "#session=aaaaaaaa-1"
	fullTurn     = firstSession + "&turn=2"
	rowNames     = "#calls .body .name"
	picked       = `#calls [aria-selected="true"]`
	darkPaper    = `getComputedStyle(document.body).backgroundColor == "rgb(22, 24, 27)"`
)

// walkDown goes from the overview of week to one call, and back up.
func walkDown(b tab, choose func(selector string)) {
	b.Helper()
	b.has(".headline", "3 sessions in 2 projects")
	choose(key("project shop"))
	b.has(".headline", "2 sessions 4 turns")
	b.fitsTheWindow()
	choose(key("session aaaaaaaa-1"))
	b.is("h1", "Session aaaaaaaa in shop")
	b.fitsTheWindow()
	choose(key("strip 1"))
	b.is("h1", "Turn 2")
	choose(key("held tool-1"))
	b.has("#details", "Bash: npm test", "tool call 1 of turn 2", "total 3m20s")
	b.canSee("#details dd")
	b.canSee(picked + " .name")
	b.fitsTheWindow()
	choose(key("close"))
	b.holds(`$("#details").hidden`)
	choose(key("up 0"))
	b.has(".headline", "2 sessions 4 turns")
}

func TestThePageInFirefox(t *testing.T) {
	t.Parallel()
	browser, url := startFirefox(t), save(t, pageOf(t, week()))
	b := open(t, browser, url, desktop)
	b.holds(darkPaper)
	walkDown(b, b.click)
	b.back()
	b.dragAcross("#flight .u-over", 0.1, 0.3)
	b.has("#summary", "zoomed to", "100%")
	b.keys("#calls", "0", "End")
	b.has("#details", "hooks: format.sh")

	b = open(t, browser, url, phone)
	walkDown(b, func(selector string) { b.keys(selector, "Enter") })
}

func TestThePageInChromium(t *testing.T) {
	t.Parallel()
	browser, ofWeek := startChromium(t), save(t, pageOf(t, week()))
	summarised := limitedPage(t, week(), pagedata.Limits{Turns: 3, Owners: 99})
	for _, c := range []struct {
		name, url string
		check     func(tab)
	}{
		{"the mouse goes down to a call", ofWeek, func(b tab) { walkDown(b, b.click) }},
		{"so does the keyboard", ofWeek, func(b tab) { walkDown(b, func(selector string) { b.keys(selector, "Enter") }) }},
		{"the overview has the figures of the text", ofWeek, checkFiguresOfText},
		{"a click on anything narrows the rest", ofWeek, checkNarrowing},
		{"tables sort, and the arrows move among days", ofWeek, checkSorting},
		{"each finding leads to its evidence, by one numbering", ofWeek, checkEvidence},
		{"the script rounds as the text does", ofWeek, checkRounding},
		{"a session has its turns on the clock, and its context", ofWeek + firstSession, checkSession},
		{"a turn has a row for everything", ofWeek + fullTurn, checkTurn},
		{"a status is shown and can be searched", ofWeek + fullTurn, checkSearch},
		{"the summary follows the zoom, and the button stays", ofWeek + fullTurn, checkZoom},
		{"a turn has its own notes, and Back has its own figures", ofWeek + firstSession, checkBack},
		{"an address that leads nowhere says so", ofWeek + "#session=x&turn=9&from=a&finding=run-99", checkNowhere},
		{"a process lies under its call", save(t, pageOf(t, watched())), checkProcess},
		{"the first token is the same everywhere", save(t, pageOf(t, service())) + "#turn=2&call=model-1", checkFirstToken},
		{"many calls are painted truly, and read by key", save(t, pageOf(t, callsInARow(8000))), checkManyCalls},
		{"many turns share bars, and their calls wait to be asked for", save(t, pageOf(t, busy())), checkManyTurns},
		{"hostile names stay text", save(t, pageOf(t, hostileWeek(), hostile)), checkHostile},
		{"what is summarised says so", save(t, summarised), checkSummarised},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(open(t, browser, c.url, desktop)) })
	}

	t.Run("a finger goes down to a call on a phone, in the dark", func(t *testing.T) {
		browser.theme(t, "dark")
		defer browser.theme(t, "light")
		b := open(t, browser, ofWeek, phone)
		b.holds(darkPaper)
		walkDown(b, func(selector string) { browser.tap(b, selector) })
		b.place("#sessions td:last-child")
		b.canSee("#sessions td:last-child")
		b.back()
		b.holds(`$$("#calls .head > *").length == 10`)
		b.place("#calls .head .short")
		b.canSee("#calls .head .short")
		b.canSee(rowNames)
	})

	t.Run("runs without calls open", func(t *testing.T) {
		rows := timeline.Rows{{Name: "mine", Time: time.Second}}
		bare := &analysis.Run{Bare: true, Timeline: &timeline.Timeline{Rows: rows}}
		open(t, browser, save(t, pageOf(t, bare)), desktop).has("main", "mine 1.00 s")
		open(t, browser, save(t, pageOf(t, analysis.New(nil, analysis.Context{}))), desktop).has("main", "No spans")
	})
}

func checkFiguresOfText(b tab) {
	var text strings.Builder
	testkit.Must(b, overview.Write(&text, week(), 200))
	for _, by := range []overview.By{overview.ByProject, overview.BySession, overview.ByWeek, overview.ByVersion} {
		testkit.Must(b, overview.WriteGroups(&text, week(), by, 200))
	}
	b.click(key("others"))
	figures := figure.FindAllString(text.String(), -1)
	if len(figures) < 60 {
		b.Fatalf("only %d figures were compared", len(figures))
	}
	b.has("main", figures...)
	b.has("#turns tbody tr:first-child", "turn 2 6m40s", "npm test Mon 20 Nov 10:05 shop aaaaaaaa")
	b.has("#sessions", "Fix the feed")
	for _, g := range overview.Groups(week(), overview.ByDay) {
		testkit.Has(b, b.value(fmt.Sprintf("$(%q).ariaLabel", key("time "+g.Key))), words.Time(words.FromMillis(g.ActiveMS)))
	}
}

func checkNarrowing(b tab) {
	for _, c := range []struct{ choice, headline, sessions string }{
		{"time 2023-11-21", "1 session 1 turn at work 2m", "bbbbbbbb"},
		{"money 2023-11-28", "1 session 1 turn at work 2m", "Fix the feed"},
		{"week 2023-11-27", "1 session 1 turn at work 2m", "Fix the feed"},
		{"version 2.1.0", "2 sessions 4 turns at work 11m", "aaaaaaaa|bbbbbbbb"},
		{"owner npm test", "2 sessions 3 turns npm test 6m", "aaaaaaaa|bbbbbbbb"},
		{"payer claude-sonnet-4-5", "1 session 1 turn claude-sonnet-4-5 60.00 s $", "Fix the feed"},
		{"kind hooks", "1 session 1 turn hooks 10.00 s", "aaaaaaaa"},
		{"kind approval", "1 session 1 turn waited 2h00m", "aaaaaaaa"},
	} {
		b.click(key(c.choice))
		b.has(".headline", c.headline)
		b.is("#sessions tbody a", c.sessions)
		b.canSee(key(c.choice))
		b.click(".chip")
	}
	b.click("#projects tbody tr:last-child td:last-child")
	b.click(key("owner hugo"))
	b.is(".chip", "blog ×|hugo ×")
	b.is(".shares .key", "commands 60.00 s 100%")
	b.holds(`$$("#time a").length == 1`)
}

func checkSorting(b tab) {
	b.is("#commands tbody a", "npm test|hugo|git commit|format.sh")
	b.click(key("sort commands command"))
	b.is("#commands tbody a", "format.sh|git commit|hugo|npm test")
	b.keys("", "Enter")
	b.is("#commands tbody a", "npm test|hugo|git commit|format.sh")
	b.keys(key("sort projects active"), "Enter")
	b.keys(key("sort sessions started"), "Enter", "Enter")
	b.is("#projects tbody a, #sessions tbody a", "blog|shop|Fix the feed|bbbbbbbb|aaaaaaaa")
	b.keys(key("time 2023-11-20"), "ArrowRight", "Enter")
	b.is(".chip", "Tue 21 Nov ×")
}

func checkEvidence(b tab) {
	b.click(key("others"))
	want := map[string]string{
		"approvals": "your approval: git commit", "slow-process": "Bash: npm test", "cache-miss": "claude-opus-4-5",
		"wire-bound": "claude-opus-4-5",
	}
	for i, f := range week().Findings {
		b.click(key(fmt.Sprint("evidence run-", i+1)))
		b.canSee("#turns tbody a")
		b.click("#turns tbody a")
		b.canSee(".evident .name")
		testkit.Equal(b, b.value(`$(".evident .name").innerText`), want[f.ID])
		b.back()
	}
	// The run's finding, the turn's own and the row all have one number for the call.
	b.has("main", "first in model call 7 of turn 2 in session aaaaaaaa")
	b.click(".named")
	b.has("#details", "model call 7 of turn 2", "the cache missed", "from the cache 0")
	b.has(picked, "model call 7", "cache miss")
	testkit.Has(b, b.value(`$(".findings").textContent`), "first in model call 7 (at")
}

func checkRounding(b tab) {
	random := rand.New(rand.NewPCG(1, 1))
	amounts := []int64{0, 1_125_000_000, 112_500_000, 12_250_000, 999_500_000, 125_000_000, 3_599_500_000_000}
	for range 2000 {
		amount := int64(math.Pow(10, 3+12*random.Float64()))
		amounts = append(amounts, amount, amount-amount%5e6)
	}
	list, err := json.Marshal(amounts)
	testkit.Must(b, err)
	got := evaluate[[]string](b, `(({time, money, share}) =>
		`+string(list)+`.map((n) => [time(n), money(n), share(n % 200, 200)].join()))(modules["format.js"])`)
	for i, n := range amounts {
		testkit.Equal(b, got[i], words.Time(time.Duration(n))+","+words.Money(maybe.Of(n))+","+words.Share(n%200, 200))
	}
}

func checkSession(b tab) {
	b.has("main", "claude --resume aaaaaaaa-1")
	b.is(".strip > *", "1 10:00 Mon 20 Nov|2 10:05|2h00m approval|5h00m|3 17:11")
	b.holds(`$(".pause").offsetWidth < 80 && $$(".strip a").every((a) => a.offsetWidth >= 20)`)
	b.has("#context", "1 cache break", "1 compaction")
	b.holds(`$$("#flight .fold").length == 3`)
	b.click(".marks .compaction")
	b.has("#details", "compaction", "of turn 2")
}

func checkTurn(b tab) {
	const opus, haiku = "claude-opus-4-5|", "claude-haiku-4-5|"
	const subAgent = haiku + "Grep|" + haiku
	b.is(rowNames, opus+"Bash: npm test|"+opus+"Agent|sub-agent: Explore|"+subAgent+"Agent|sub-agent: Plan|"+subAgent+opus+
		"Bash: git commit|your approval: git commit|nothing recorded|compaction: "+opus+opus+"hooks: format.sh")
	b.is(".held .name", "Bash: npm test|"+haiku+haiku+"your approval: git commit|compaction: claude-opus-4-5")
	b.is(".beside .name", "Agent|sub-agent: Plan|"+haiku+"Grep|claude-haiku-4-5")
	// Two hours of approval leave the work its room.
	b.holds(`$("#row-1 b").offsetWidth > 5 * $(".of-approval b").offsetWidth`)
	b.click(".of-sub-agent .caret")
	b.has(rowNames, "sub-agent: Explore|Agent")
	b.keys("#calls", "Home", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", " ")
	b.has(rowNames, "sub-agent: Explore|"+haiku)
	b.keys("", "Escape")
	b.holds(`$("#details").hidden`)
}

func checkSearch(b tab) {
	b.has("#row-1 .status", "error, exit 1")
	b.keys(key("search"), "ERROR")
	b.is(rowNames, "Bash: npm test")
	b.value(`$("input").select()`)
	b.keys("", "model call 7")
	b.has(".body .status", "cache miss")
	b.has("#count", "1 of 15 calls")
}

func checkZoom(b tab) {
	b.has("#summary", "active 6m40s")
	whole := b.text("#summary .shares")
	b.keys("#calls", "Home", "ArrowDown")
	_, _, before := b.place(key("zoom in"))
	for range 3 {
		b.click(key("zoom in"))
		b.holds(fmt.Sprintf(`(({top, height}) => Math.abs(top + height / 2 - %v) < 1)($(%q).getBoundingClientRect())`,
			before, key("zoom in")))
	}
	b.is(rowNames, "Bash: npm test")
	b.has("#summary", "zoomed to", "0 model calls 1 tool call", "100%")
	testkit.Lacks(b, b.text("#summary"), "6m40s")
	b.keys("#calls", "0")
	b.dragAcross("#flight .u-over", 0.02, 0.3)
	b.has("#summary", "zoomed to", "commands")

	// What the script shares out agrees with the text, where they are of the same time.
	b.value(`void (location.hash += "&from=0&to=99999")`)
	testkit.Eventually(b, "the new range", func() bool { return strings.Contains(b.text("#summary"), "active 6m40s") })
	b.has("#summary", "zoomed to")
	b.is("#summary .shares", whole)
}

func checkBack(b tab) {
	const ofFirst, ofSecond = "cannot tell a person's approval", "does not count the output"
	b.has(".findings", ofFirst, ofSecond)
	session := b.text("#summary")
	b.click(key("turn 1"))
	b.has(".findings", ofSecond)
	testkit.Lacks(b, b.text("main"), ofFirst)
	b.click(key("← Earlier"))
	b.has(".findings", ofFirst)
	testkit.Lacks(b, b.text("main"), ofSecond)
	b.back()
	b.has("#summary", "active 6m40s")
	b.click(key("sort total"))
	b.keys("#calls", "ArrowDown", "Enter")
	shown := b.text("#summary, #calls, #details")
	b.then(b.load(b.value("location.href"), desktop))
	b.is("#summary, #calls, #details", shown)
	b.click(key("up 1"))
	b.is("#summary", session)
}

func checkNowhere(b tab) {
	b.has("h1", "no such turn")
	b.click("main a")
	b.has(".headline", "3 sessions")
}

func checkProcess(b tab) {
	b.has(".finding", "npm test owns")
	b.has(rowNames, "start-up|sonnet|Bash: npm test|npm test|Read")
	b.holds(`$(".of-process").ariaLevel == 2`)
	b.click(".evidence")
	b.is(".evident .name", "Bash: npm test|npm test")
	b.canSee(".evident .name")
}

func checkFirstToken(b tab) {
	b.has(picked+" .first", "1.27 s")
	b.has("#details", "first token 1.27 s", "first byte 970 ms")
	b.has("main", "first token 1.27 s", "300 ms from there to the first token")
	testkit.Equal(b, strings.Count(b.text("main"), "first token 1.27 s"), 2)
	testkit.Lacks(b, b.text("main"), "first_token", "first token 300")
}

func checkManyCalls(b tab) {
	b.has("#context", "not cached, 2.5%")
	// The blue of a pixel lies between that of the two colours, by how much of each is painted there.
	uncached := evaluate[float64](b, `((canvas) => {
		const pixels = canvas.getContext("2d").getImageData(60, 14, canvas.width - 100, canvas.height - 40).data;
		const blues = pixels.filter((_, i) => i % 4 == 2 && pixels[i + 1] == 255);
		return 1 - blues.reduce((sum, blue) => sum + blue, 0) / blues.length / 0xe8;
	})($("#context canvas"))`)
	if uncached < 0.015 || uncached > 0.04 {
		b.Errorf("%.1f%% is painted as not cached, where 2.5%% is", 100*uncached)
	}
	b.holds(`$$("#calls .row").length < 60`)
	b.value(`$("#calls").focus({preventScroll: true})`)
	b.keys("", "End", "ArrowUp")
	b.has("#details", "call-7998", "model call 7999")
	b.canSee("#details dd")
	b.canSee(picked + " .name")
}

func checkManyTurns(b tab) {
	b.holds(`$$(".strip a").length == 30 && !document.querySelector("#calls")`)
	b.click(".strip a")
	b.has("#summary", "24 turns at work 14.40 s")
	b.holds(`$$(".strip a").length == 24`)
	b.click(key("load"))
	b.has("#count", "720 of 21,000 calls")
	b.has("#summary", "active 14.40 s 720 model calls")
}

func checkHostile(b tab) {
	name := words.Plain(hostile)
	for _, next := range []string{
		"#projects tbody a", "#commands tbody a", "#sessions tbody a", ".strip a", ".bad .name", "nav a",
	} {
		b.click(next)
		b.has("main", name)
		b.holds(`!document.querySelector("img, template") && !document.body.innerText.includes("\u202e")`)
	}
	testkit.Has(b, b.value("document.title"), "<img")
}

func checkSummarised(b tab) {
	b.has("#notes", "Only the slowest 3 of 5 turns are listed", "The calls of 0 of 5 turns")
	b.has("#projects", "shop 11m", "blog 2m")
	b.click("#turns tbody a")
	b.has("main", "at work 6m40s", "commands 3m30s", "but not the calls", "stagebar report --session aaaaaaaa --turn 2")
}
