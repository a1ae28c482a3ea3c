package mcptools

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// maxRead is how many bytes of files that were given by path a server holds at once. The transport bounds the others.
const maxRead = 3 * tool.MaxFileBytes

// Folders opens the files that an agent may send by path.
type Folders interface {
	// Open returns a regular file. The text of its error is shown to the agent.
	Open(path string) (fs.File, error)
}

// fileArgument is one item of the argument files.
type fileArgument struct {
	Name   string  `json:"name"`
	Text   *string `json:"text"`
	Base64 *string `json:"base64"`
	Path   *string `json:"path"`
}

// inlineSize returns how many bytes the file has, without decoding them. One that is given by path has none yet.
func (f fileArgument) inlineSize() int64 {
	switch {
	case f.Text != nil:
		return int64(len(*f.Text))
	case f.Base64 != nil:
		return int64(base64.RawStdEncoding.DecodedLen(len(*f.Base64)))
	}
	return 0
}

type uploads struct {
	folders Folders
	room    sdk.Seats
}

// attach adds the files of an argument to the request. release gives up their room.
func (u uploads) attach(ctx context.Context, backend tool.Backend, request *tool.SayRequest, argument sdk.Borrowed) (release func(), err error) {
	given, size, err := parseFiles(argument)
	if err != nil {
		return nil, err
	}
	for i, file := range given {
		data, err := file.inline()
		if err != nil {
			return nil, tool.Refuse(tool.ValidationFailed, "files[%d].base64 is not base64", i)
		}
		request.Files = append(request.Files, message.File{Name: file.Name, Data: data})
	}
	if !slices.ContainsFunc(given, func(f fileArgument) bool { return f.Path != nil }) {
		return func() {}, nil
	}
	// A call that a policy refuses must learn nothing about the disk.
	if err := tool.Vet(ctx, backend, *request); err != nil {
		return nil, err
	}
	return u.read(ctx, given, request.Files, size)
}

// parseFiles also returns the size of those that came inline.
func parseFiles(argument sdk.Borrowed) (files []fileArgument, size int64, err error) {
	var items [tool.MaxFiles + 1]sdk.Borrowed // decoding passes over the rest of a longer list
	if !absent(argument) && json.Unmarshal(argument, &items) != nil {
		return nil, 0, tool.Refuse(tool.ValidationFailed, "files must be an array")
	}
	count := len(slices.DeleteFunc(items[:], func(item sdk.Borrowed) bool { return item == nil }))
	if err := tool.CheckFiles(count, 0); err != nil {
		return nil, 0, err
	}
	for i, item := range items[:count] {
		var file fileArgument
		if json.Unmarshal(item, &file) != nil || !file.tidy() {
			return nil, 0, tool.Refuse(tool.ValidationFailed, "files[%d] must be {name, text}, {name, base64} or {path, name?}, all strings", i)
		}
		files, size = append(files, file), size+file.inlineSize()
		if err := tool.CheckFiles(count, size); err != nil {
			return nil, 0, err
		}
	}
	return files, size, nil
}

// dataURL matches what a browser or a screenshot tool puts before base64.
var dataURL = regexp.MustCompile(`^\s*data:[^,]*;base64,`)

// tidy reports whether the file has exactly one source. It fills in the name, and takes base64 as tools print it:
// wrapped or not, padded or not, in either alphabet, bare or as a data URL.
func (f *fileArgument) tidy() bool {
	// Some models fill in every member of a schema, and leave those empty that they do not mean.
	all := []**string{&f.Text, &f.Base64, &f.Path}
	if slices.ContainsFunc(all, func(source **string) bool { return *source != nil && **source != "" }) {
		for _, source := range all {
			if *source != nil && **source == "" {
				*source = nil
			}
		}
	}
	if len(slices.DeleteFunc(all, func(source **string) bool { return *source == nil })) != 1 {
		return false
	}
	if f.Path != nil && f.Name == "" {
		if f.Name = filepath.Base(*f.Path); strings.Trim(f.Name, "./") == "" {
			f.Name = "folder" // which is for the Folders to refuse
		}
	}
	if f.Base64 != nil {
		bare := strings.TrimPrefix(*f.Base64, dataURL.FindString(*f.Base64))
		*f.Base64 = strings.TrimRight(strings.Map(standardBase64, bare), "=")
	}
	return true
}

func standardBase64(c rune) rune {
	switch c {
	case ' ', '\t', '\r', '\n':
		return -1
	case '-':
		return '+'
	case '_':
		return '/'
	}
	return c
}

func (f fileArgument) inline() ([]byte, error) {
	switch {
	case f.Text != nil:
		return []byte(*f.Text), nil
	case f.Base64 != nil:
		return base64.RawStdEncoding.DecodeString(*f.Base64)
	}
	return nil, nil
}

// read fills in the files that were given by path, once it knows that all of them fit.
func (u uploads) read(ctx context.Context, given []fileArgument, files []message.File, inline int64) (release func(), err error) {
	opened, sizes, total := map[int]fs.File{}, map[int]int64{}, int64(0)
	defer func() {
		for _, file := range opened {
			_ = file.Close() // it was only read
		}
	}()
	for i, argument := range given {
		if argument.Path == nil {
			continue
		}
		file, size, err := u.open(*argument.Path)
		if err != nil {
			return nil, refusePath(i, err)
		}
		opened[i], sizes[i], total = file, size, total+min(size, tool.MaxFileBytes+1)
	}
	if err := tool.CheckFiles(len(given), inline+total); err != nil {
		return nil, err
	}
	release, ok := u.room.Take(ctx, total)
	if !ok {
		return nil, tool.Refuse(tool.RateLimited, "too many files are being sent at once")
	}
	for i, file := range opened {
		// A log that is still growing is sent as it was when it was opened.
		data := bytes.NewBuffer(make([]byte, 0, sizes[i]+bytes.MinRead))
		if _, err := data.ReadFrom(io.LimitReader(file, sizes[i])); err != nil {
			release()
			return nil, refusePath(i, errors.New("it cannot be read"))
		}
		files[i].Data = data.Bytes()
	}
	return release, nil
}

func (u uploads) open(path string) (fs.File, int64, error) {
	if u.folders == nil {
		return nil, 0, errors.New("this server allows no folder")
	}
	file, err := u.folders.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func refusePath(index int, cause error) error {
	refusal := tool.Refuse(tool.ScopeRejected, "files[%d].path is refused: %v", index, cause)
	refusal.RecoveryHint = "Nothing was sent. Give the absolute path of a regular file in a folder of MCP_FILE_ROOTS, which only the owner can change."
	return refusal
}
