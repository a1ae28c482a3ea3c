package discordtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
)

const (
	maxUploads     = 10
	maxUploadBytes = 10 << 20
	maxUploadBody  = 25 << 20
)

// LimitUploads has a guild refuse files with 400001, as while Discord restricts it, or stops that.
func (s *Server) LimitUploads(guildID string, limited bool) {
	s.lock()
	defer s.unlock()
	mustFind(s.guilds, "guild", guildID).uploadsLimited = limited
}

// draftUpload describes the part files[ID] of a form.
type draftUpload struct {
	ID       json.Number `json:"id"`
	Filename string      `json:"filename"`
}

// boundary is empty unless the request is a multipart form.
func boundary(r *http.Request) string {
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "multipart/form-data" {
		return ""
	}
	return parameters["boundary"]
}

func bodyLimit(r *http.Request) int64 {
	if boundary(r) != "" {
		return maxUploadBody
	}
	return maxBody
}

// decodeDraft reads a new message from JSON, or from a form with its files.
func (r call) decodeDraft() (d draft, files []File, refusal *answer) {
	var fields []string
	if boundary(r.Request) == "" {
		if why, decoded := r.decode(&d); !decoded {
			return d, nil, &why
		}
	} else if fields, files, refusal = r.decodeForm(&d); refusal != nil {
		return d, nil, refusal
	}
	for _, described := range d.Attachments {
		i := slices.Index(fields, "files["+described.ID.String()+"]")
		if i < 0 {
			return d, nil, new(invalidForm("attachments names a file that was not uploaded"))
		}
		if described.Filename != "" {
			files[i].Name = described.Filename
		}
	}
	return d, files, judgeUploads(files)
}

func (r call) decodeForm(d *draft) (fields []string, files []File, refusal *answer) {
	form := multipart.NewReader(bytes.NewReader(r.body), boundary(r.Request))
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			return fields, files, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(part)
		}
		switch {
		case err != nil:
			return nil, nil, new(invalidForm("the multipart form is malformed"))
		case part.FormName() == "payload_json":
			if json.Unmarshal(data, d) != nil {
				return nil, nil, &invalidJSON
			}
		case !strings.HasPrefix(part.FormName(), "files[") || slices.Contains(fields, part.FormName()):
			return nil, nil, new(invalidForm("a form has payload_json and each files[n] once"))
		case part.FileName() == "":
			return nil, nil, &invalidFile
		default:
			fields, files = append(fields, part.FormName()), append(files, File{Name: part.FileName(), Data: data})
		}
	}
}

var invalidFile = refuse(http.StatusBadRequest, 50046, "Invalid file uploaded")

func judgeUploads(files []File) *answer {
	if len(files) > maxUploads {
		return new(invalidForm("attachments must be 10 or fewer in length"))
	}
	for _, f := range files {
		switch {
		case len(f.Data) > maxUploadBytes:
			return new(refuse(http.StatusBadRequest, 50045, "File uploaded exceeds the maximum size"))
		case strings.ContainsAny(f.Name, "\r\n"):
			return &invalidFile
		}
	}
	return nil
}

// mayUpload returns what keeps files out of a channel.
func (s *Server) mayUpload(c *channel) *answer {
	switch {
	case !s.can(c, AttachFiles):
		return &missingPermissions
	case c.guild != nil && c.guild.uploadsLimited:
		return new(refuse(http.StatusForbidden, 400001, "Access to file uploads has been limited for this guild"))
	}
	return nil
}
