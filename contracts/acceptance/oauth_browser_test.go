//go:build interop

package acceptance

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "a folder in which to keep pictures of the consent page")

// browser is headless Chromium, with the consent page and an app's own site.
type browser struct {
	w        *world
	ctx      context.Context
	origin   string
	site     string // it shows the HTML in its parameter "page"
	redirect string
}

func newBrowser(t *testing.T) *browser {
	w, gate := behindTLS(t)
	// The app's callback redirects again, to a third origin, which a form-action policy would block.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "<!DOCTYPE html>", r.FormValue("page"))
	}))
	t.Cleanup(site.Close)
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		assert.Empty(t, r.Referer())
		http.Redirect(w, r, site.URL+"/?"+r.URL.RawQuery, http.StatusFound)
	}))
	t.Cleanup(callback.Close)

	// chromedp turns the sandbox off for root alone.
	ctx, stop := chromedp.NewExecAllocator(w.ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.IgnoreCertErrors, chromedp.DisableGPU, chromedp.WindowSize(1000, 860), chromedp.WSURLReadTimeout(patient),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	require.NoError(t, chromedp.Do(ctx), "this test needs Chromium or Chrome")
	return &browser{w: w, ctx: ctx, origin: gate.URL, site: site.URL, redirect: callback.URL + "/back"}
}

// load waits for the page to which the steps lead, and returns its status.
func (b *browser) load(steps ...chromedp.Action[chromedp.Void]) int {
	b.w.Helper()
	return int(must(chromedp.RunResponse(b.ctx, steps...))(b.w).Status)
}

// open shows the consent page of a new client. Its name is the inside of a JSON string.
func (b *browser) open(name, redirect string) *grantee {
	g := b.w.registerApp(name, redirect)
	require.Equal(b.w, http.StatusOK, b.load(chromedp.Navigate(b.origin+g.authorizePath(redirect))))
	return g
}

func (b *browser) eval(expression string) string {
	b.w.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")))(b.w)
}

func (b *browser) enter(secret string) int {
	return b.load(chromedp.SendKeys(chromedp.CSS("#password"), secret+kb.Enter))
}

// arrived returns what the app was told.
func (b *browser) arrived() url.Values {
	require.Equal(b.w, b.site, b.eval("location.origin"))
	query := must(url.Parse(b.eval("location.href")))(b.w).Query()
	assert.Equal(b.w, b.origin, query.Get("iss"))
	assert.Equal(b.w, "a b&c", query.Get("state"))
	return query
}

func (b *browser) photograph(name string) {
	assert.Equal(b.w, "true", b.eval("document.documentElement.scrollWidth <= document.documentElement.clientWidth"), "%s scrolls sideways", name)
	picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.w)
	require.NoError(b.w, os.WriteFile(filepath.Join(cmp.Or(*screenshots, b.w.TempDir()), "consent-"+name+".png"), picture, 0o600))
}

func (b *browser) prefer(scheme string) (background string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))(b.w)
	return b.eval("getComputedStyle(document.body).backgroundColor")
}

func TestInteropTheOwnerApprovesByEnterAfterAWrongSecretOrDenies(t *testing.T) {
	b := newBrowser(t)
	g := b.open("App", b.redirect)
	assert.Equal(t, "Approve,Deny", b.eval("[...document.querySelectorAll('button')].map(b => b.innerText)"))
	assert.Equal(t, http.StatusForbidden, b.enter("PRIVATE mistake"))
	assert.Contains(t, b.eval("document.querySelector('[role=alert]').innerText"), "not the access secret")
	b.photograph("wrong")
	b.enter(bearer + " ")
	b.w.redeem(g, b.arrived().Get("code"))
	assert.Equal(t, http.StatusOK, b.w.statusWith(g.Access))

	b.open("App", b.redirect)
	b.load(chromedp.Click(chromedp.CSS("[name=deny]")))
	assert.Equal(t, "access_denied", b.arrived().Get("error"))
	assert.False(t, b.arrived().Has("code"))
}

func TestInteropTheConsentPageFitsEachScreenAndShowsANameAsText(t *testing.T) {
	b := newBrowser(t)
	b.open("ChatGPT", "https://chatgpt.com/connector_platform_oauth_redirect") // which is shown, and never visited
	dark := b.prefer("dark")
	b.photograph("dark")
	assert.NotEqual(t, dark, b.prefer("light"))
	b.photograph("light")
	require.NoError(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateScale(2))))
	b.photograph("phone")

	markup := "</bdi><script>document.title='run'</script><img src=x>" + strings.Repeat("W", 100)
	b.open(markup+`\u2069\u202eApp`, b.redirect+"/"+strings.Repeat("long", 200))
	assert.Equal(t, markup+"\ufffd\ufffdApp", b.eval("document.querySelector('#client bdi').textContent"))
	assert.Equal(t, "0", b.eval("document.querySelectorAll('script, img').length"))
	b.photograph("markup")
}

func TestInteropAnotherSiteCanNeitherFrameNorPostTheConsentPage(t *testing.T) {
	b := newBrowser(t)
	g := b.open("App", b.redirect)
	request := b.eval("document.forms[0].request.value")
	onSite := func(page string) chromedp.Action[chromedp.Void] {
		return chromedp.Navigate(b.site + "/?page=" + url.QueryEscape(page))
	}

	framed := onSite(`<iframe src="` + html.EscapeString(b.origin+g.authorizePath(b.redirect)) + `"></iframe>`)
	isPage := func(e network.EventLoadingFailed) bool { return e.Type == network.ResourceTypeDocument }
	assert.Equal(t, "net::ERR_BLOCKED_BY_RESPONSE", must(chromedp.Run(b.ctx, chromedp.WaitEvent(network.LoadingFailed, isPage, framed)))(t).ErrorText)

	b.load(onSite(`<form method=post action="` + b.origin + `/authorize"><input name=request value=` + request + `><input id=password name=password><button></form>`))
	assert.Equal(t, http.StatusForbidden, b.enter(bearer))
	assert.Contains(t, b.eval("document.body.innerText"), "sent from another site")
	b.photograph("refused")
}
