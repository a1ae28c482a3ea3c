package discordtest

import (
	"bytes"
	"cmp"
	"io"
	"path"
	"strings"
	"time"
)

// File describes an attachment.
type File struct {
	// Name defaults to "file.bin". As on Discord, filename loses the characters
	// outside ASCII, and title then has the name without its extension.
	Name  string
	Title string // replaces that title
	// ContentType defaults to what the extension says, and is missing for an unknown one.
	ContentType     string
	OmitContentType bool

	Data []byte
	// Size, without Data, makes a file of the bytes of [Generated], which is never held in memory.
	Size int64

	Width, Height int
	Duration      time.Duration
	Voice         bool // makes its message a voice note

	// Elsewhere puts the URL on a second loopback server, which serves the file too.
	Elsewhere bool
}

// Paste is the file that Discord makes of a text too long for a message.
func Paste(text string) File { return File{Name: "message.txt", Data: []byte(text)} }

// VoiceNote is the one file of a voice message.
func VoiceNote(length time.Duration) File {
	data := append([]byte("OggS\x00\x02"), bytes.Repeat([]byte{0xff, 0}, 256)...)
	return File{Name: "voice-message.ogg", Data: data, Duration: length, Voice: true}
}

// Generated reads the bytes of a File that has only a Size. They are not text,
// and a piece taken from the wrong offset differs from the right one.
func Generated(size int64) *io.SectionReader { return io.NewSectionReader(noise{}, 0, size) }

type noise struct{}

func (noise) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		n := uint64(offset) + uint64(i) + 1
		p[i] = byte(n * n * 0x9e3779b97f4a7c15 >> 56)
	}
	return len(p), nil
}

// upload is a File that was posted. It never changes.
type upload struct {
	File
	id      string
	message *message
}

// attach keeps the files of a message, or of the message that it forwards.
func (s *Server) attach(m *message, files []File) []*upload {
	var uploads []*upload
	for _, f := range files {
		if f.Data = bytes.Clone(f.Data); f.Data != nil {
			f.Size = int64(len(f.Data))
		}
		name := cmp.Or(f.Name, "file.bin")
		if f.Name = strings.Map(plainLetter, name); f.Name != strings.ReplaceAll(name, " ", "_") {
			f.Title = cmp.Or(f.Title, strings.TrimSuffix(name, path.Ext(name)))
		}
		f.Name = cmp.Or(f.Name, "unknown")
		f.ContentType = cmp.Or(f.ContentType, contentTypes[strings.ToLower(path.Ext(f.Name))])
		if f.OmitContentType {
			f.ContentType = ""
		}
		if f.Elsewhere {
			s.startElsewhere()
		}
		u := &upload{File: f, id: s.newID(m.spec.At), message: m}
		s.uploads[u.id] = u
		uploads = append(uploads, u)
	}
	return uploads
}

func plainLetter(r rune) rune {
	switch {
	case r == ' ':
		return '_'
	case r > '~':
		return -1
	}
	return r
}

// The mime package would answer differently from one machine to the next.
var contentTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
	".txt": "text/plain; charset=utf-8", ".json": "application/json; charset=utf-8", ".pdf": "application/pdf",
	".ogg": "audio/ogg", ".mp4": "video/mp4", ".zip": "application/zip",
}

// ReadAt goes on past the file's end, for a host that sends too much.
func (u *upload) ReadAt(p []byte, offset int64) (int, error) {
	n := copy(p, u.Data[min(offset, int64(len(u.Data))):])
	_, err := noise{}.ReadAt(p[n:], offset+int64(n))
	return len(p), err
}

// AttachmentIDs returns the ids of a message's files, followed by those of the message that it forwards.
func (s *Server) AttachmentIDs(messageID string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := mustFind(s.messages, "message", messageID)
	var ids []string
	for _, uploads := range [][]*upload{m.files, m.forwardedFiles} {
		for _, u := range uploads {
			ids = append(ids, u.id)
		}
	}
	return ids
}
