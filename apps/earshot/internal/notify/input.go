package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// maxInput holds the longest message in any script, and the end of its line.
const maxInput = tool.MaxContent*utf8.UTFMax + len("\r\n")

var errTooLong = fmt.Errorf("the text has more than %d characters; shorten it, or send it with --file", tool.MaxContent)

// readText returns the message, which is empty if it has only white space.
func readText(ctx context.Context, words []string, stdin io.Reader) (text string, err error) {
	if text = strings.Join(words, " "); text == "-" {
		if text, err = readInput(ctx, stdin); err != nil {
			return "", err
		}
	}
	// A program's output may be in another encoding, or cut inside a character, and is still worth having.
	text = strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\ufffd")
	switch {
	case strings.TrimSpace(text) == "":
		return "", nil
	case utf8.RuneCountInString(text) > tool.MaxContent:
		return "", errTooLong
	}
	return text, nil
}

// readInput reads in the background, since a signal does not end a read.
func readInput(ctx context.Context, stdin io.Reader) (string, error) {
	var input []byte
	done := make(chan error, 1)
	go func() {
		var err error
		input, err = io.ReadAll(io.LimitReader(stdin, int64(maxInput)+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", errors.New("interrupted while reading standard input; nothing was sent")
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("cannot read standard input: %w", err)
		}
	}
	if len(input) > maxInput {
		return "", errTooLong
	}
	return string(input), nil
}

// readFiles reads nothing until it knows that all the files fit into one message.
func readFiles(paths []string) (files []message.File, err error) {
	var size int64
	for i, path := range paths {
		info, err := os.Stat(path)
		if err == nil && !info.Mode().IsRegular() {
			err = errors.New("it is a folder, a pipe or a device; name a plain file")
		}
		if err != nil {
			return nil, unreadable(i, err)
		}
		size += info.Size()
	}
	if err := tool.CheckFiles(len(paths), size); err != nil {
		return nil, fmt.Errorf("%w; send fewer or smaller files", err)
	}
	left := tool.MaxFileBytes
	for i, path := range paths {
		data, err := readAtMost(path, left+1) // a log may have grown meanwhile, which the request's validation then finds
		if err != nil {
			return nil, unreadable(i, err)
		}
		left -= len(data)
		files = append(files, message.File{Name: filepath.Base(path), Data: data})
	}
	return files, nil
}

func readAtMost(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}

// unreadable leaves out the file's name, since cron keeps errors in logs and mail.
func unreadable(index int, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read --file number %d: %w", index+1, err)
}
