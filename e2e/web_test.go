//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sluice/sluice/internal/demo"
)

var screenshot = flag.String("screenshot", "", "write a picture of the web demo to this file")

// browser is one tab of a headless Chromium. A step that fails ends the test.
type browser struct {
	*testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; install Debian's chromium", err)
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.UserDataDir(t.TempDir()), chromedp.Headless, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, name := range []string{"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() { _ = chromedp.Cancel(ctx) }) // Waits until the profile is no longer written to.
	b := browser{t, ctx}
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 90*time.Second)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.Fatalf("%s: %v\n%s", what, err, page)
	}
}

func (b browser) until(expression string) {
	b.Helper()
	b.do(expression, chromedp.Poll[chromedp.Void](expression, chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(0)))
}

// find is the script for the last visible element that matches and has the text.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].findLast((e) => e.checkVisibility() && e.textContent.includes(%q))`, selector, text)
}

func (b browser) see(selector, text string) { b.Helper(); b.until("!!" + find(selector, text)) }

// press finds and clicks in one step, since a card may be redrawn between the two.
func (b browser) press(within, label string) {
	b.Helper()
	b.until("((e) => e && (e.click(), true))(" + find(within+" button", label) + ")")
}

func (b browser) send(line string) {
	b.Helper()
	b.until(`line.value === ""`)
	b.do("type "+line, chromedp.SendKeys(chromedp.ID("line"), line+"\r"))
}

// webDemo starts the built binary, and returns the address that it prints.
func webDemo(t *testing.T) string {
	t.Helper()
	cmd := exec.Command(binary(t), "demo", "--web")
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = t.Output(); err != nil || cmd.Start() != nil {
		t.Fatal("sluice demo --web did not start")
	}
	t.Cleanup(func() {
		if _ = cmd.Process.Signal(syscall.SIGINT); cmd.Wait() != nil {
			t.Errorf("after Ctrl-C the demo ended with %v", cmd.ProcessState)
		}
	})
	first, _ := bufio.NewReader(out).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, out) }()
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(first)
}

func TestAVisitorClicksThroughTheReferenceIncident(t *testing.T) {
	t.Parallel()
	url, b := webDemo(t), openBrowser(t)
	b.do("open the page", chromedp.EmulateViewport(1440, 900), chromedp.Navigate(url))
	b.until(`(window.faults = [], addEventListener("error", (e) => faults.push(e)), addEventListener("unhandledrejection", (e) => faults.push(e)), true)`)
	b.see(".node.blocked .pod.held", demo.Orders)

	b.press("#hint", "/sluice upgrade")
	b.see("#replies", "budget-too-strict")
	b.press("#messages", "Approve")
	b.see("#messages .private", "someone else must approve")

	b.press("#hint", "Switch to Approver")
	b.until("!document.querySelector('#messages .private')")
	if *screenshot != "" {
		b.do("let both cards settle in view", chromedp.EmulateViewport(1440, 1000), chromedp.Sleep(2*time.Second))
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		if err != nil || os.WriteFile(*screenshot, picture, 0o644) != nil {
			t.Fatalf("could not write %s", *screenshot)
		}
	}
	b.do("hold a phone", chromedp.EmulateViewport(390, 844))
	b.press("#messages", "Approve")
	b.see("#modal", "minAvailable")
	b.do("give a bad ID", chromedp.SendKeys(chromedp.CSS("#modal [name=id]"), "soon\r"))
	b.see("#modal .objection", "soon")
	b.until(`[document.documentElement, messages, modal].every((e) => e.scrollWidth <= e.clientWidth)`)
	b.press("#modal", demo.Ticket)
	b.press("#modal", "Approve")

	b.do("go back to the desk", chromedp.EmulateViewport(1440, 900))
	b.see(".workload.changed", "minAvailable: 2")
	b.see("#replies", "closed as completed")
	b.see(".pool", "3 of 3 upgraded")
	b.see(".workload:not(.changed)", "minAvailable: 100%")

	b.press("#hint", "Switch to Manager")
	b.press("#hint", "/sluice audit")
	b.see("#messages .private", demo.Ticket)
	b.press("#tabs", "App Home")
	b.see("#home", "R-1")
	b.press("#tabs", "aks-upgrades")

	b.send("/sluice <u>markup</u>")
	b.see("#messages .private", "<u>markup</u>")
	b.until(`!document.querySelector("u") && faults.length === 0`)
}
