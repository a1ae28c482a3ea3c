package discordtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	downloadPattern = "GET /attachments/{channel}/{attachment}/{name}"
	urlLifetime     = 24 * time.Hour
)

// Download is one request for a file.
type Download struct {
	AttachmentID string
	Header       http.Header
	Elsewhere    bool // it reached the second server
}

// DownloadFault is something that goes wrong with a download. The zero value is no fault.
type DownloadFault struct {
	Status int // replaces the answer
	// Expired answers as if the URL's day were over.
	Expired bool
	// Redirect answers 302, with the file's URL on the second server.
	Redirect bool
	// Stall sends the headers and StallAfter bytes, and then nothing until the client hangs up.
	Stall      bool
	StallAfter int64
	// Extra makes the file that many bytes longer than its message says, or shorter if negative.
	Extra int64
	// Chunked leaves Content-Length out, so that a wrong length shows only in reading.
	Chunked bool
}

type fileHost struct {
	uploads        map[string]*upload
	downloads      []Download
	downloadFaults *queue[DownloadFault]
	ignoreRange    bool
	elsewhere      *http.Server // nil until it is needed
	elsewhereURL   string
}

// Downloads returns the requests for files on both servers, in order of arrival.
func (s *Server) Downloads() []Download {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.downloads)
}

// FailDownload applies a fault to the next so many downloads, or Always. Calls queue up.
func (s *Server) FailDownload(times int, fault DownloadFault) {
	s.lock()
	defer s.unlock()
	if fault.Redirect {
		s.startElsewhere()
	}
	s.downloadFaults = s.downloadFaults.add(times, fault)
}

// IgnoreRange has every download answered with 200 and the whole file, or stops that.
func (s *Server) IgnoreRange(ignore bool) {
	s.lock()
	defer s.unlock()
	s.ignoreRange = ignore
}

func (s *Server) startElsewhere() {
	if s.elsewhere != nil || s.closed {
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic("discordtest: start the second file server: " + err.Error())
	}
	mux := http.NewServeMux()
	mux.Handle(downloadPattern, s.serveDownload(true))
	server := &http.Server{Handler: mux}
	s.elsewhere, s.elsewhereURL = server, "http://"+listener.Addr().String()
	s.running.Go(func() { _ = server.Serve(listener) })
}

// signedURL is good for a day from now, by Discord's clock.
func (s *Server) signedURL(u *upload) string {
	origin, now := strings.TrimSuffix(s.URL, "/api"), s.opts.Now()
	if u.Elsewhere {
		origin = s.elsewhereURL
	}
	expires := strconv.FormatInt(now.Add(urlLifetime).Unix(), 16)
	return fmt.Sprintf("%s/attachments/%s/%s/%s?ex=%s&is=%x&hm=%s&",
		origin, u.message.ChannelID, u.id, url.PathEscape(u.Name), expires, now.Unix(), signature(u.id, expires))
}

func signature(id, expires string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(id+" "+expires)))
}

// admitDownload logs a request. The upload is nil if the URL is no good.
func (s *Server) admitDownload(r *http.Request, elsewhere bool) (u *upload, fault DownloadFault) {
	s.lock()
	defer s.unlock()
	id, query := r.PathValue("attachment"), r.URL.Query()
	s.downloads = append(s.downloads, Download{id, r.Header.Clone(), elsewhere})
	if s.ignoreRange {
		r.Header.Del("Range")
	}
	if !elsewhere {
		fault, _ = s.downloadFaults.take()
	}
	expires, _ := strconv.ParseInt(query.Get("ex"), 16, 64) // a bad one is in the past, or fails the signature
	u = s.uploads[id]
	if u == nil || u.message.deleted || u.message.channel.deleted || fault.Expired ||
		s.opts.Now().Unix() >= expires || query.Get("hm") != signature(id, query.Get("ex")) {
		return nil, fault
	}
	return u, fault
}

func (s *Server) serveDownload(elsewhere bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch u, fault := s.admitDownload(r, elsewhere); {
		case fault.Status != 0:
			w.WriteHeader(fault.Status)
		case u == nil:
			http.Error(w, "This content is no longer available.", http.StatusNotFound)
		case fault.Redirect:
			http.Redirect(w, r, s.elsewhereURL+r.URL.RequestURI(), http.StatusFound)
		default:
			w.Header().Set("Content-Type", cmp.Or(u.ContentType, "application/octet-stream"))
			content := io.NewSectionReader(u, 0, max(u.Size+fault.Extra, 0))
			http.ServeContent(&faultyBody{w, r.Context().Done(), fault}, r, "", time.Time{}, content)
		}
	}
}

// faultyBody applies the faults that strike while a file is being sent.
type faultyBody struct {
	http.ResponseWriter
	hungUp <-chan struct{}
	fault  DownloadFault
}

func (b *faultyBody) WriteHeader(status int) {
	if b.fault.Chunked {
		b.Header().Del("Content-Length")
		defer b.flush() // or net/http would measure a short body itself
	}
	b.ResponseWriter.WriteHeader(status)
}

func (b *faultyBody) Write(p []byte) (int, error) {
	if !b.fault.Stall || int64(len(p)) <= b.fault.StallAfter {
		b.fault.StallAfter -= int64(len(p))
		return b.ResponseWriter.Write(p)
	}
	n, _ := b.ResponseWriter.Write(p[:b.fault.StallAfter])
	b.flush()
	<-b.hungUp
	return n, io.ErrClosedPipe
}

func (b *faultyBody) flush() { _ = http.NewResponseController(b.ResponseWriter).Flush() }
