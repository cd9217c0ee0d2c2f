package transcript

import (
	"archive/zip"
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"abridge/internal/nocopy"
)

const maxFile = 1 << 30

var errTooLarge = errors.New("it holds more than 1 GB; split it")

// unpack gives read the text of a file, or of each file in a zip archive that has conversations.
func unpack(from io.Reader, read func(text string) error) error {
	buffered := bufio.NewReader(from)
	magic, _ := buffered.Peek(4) // reading reports any error again
	var plain io.Reader = buffered
	switch {
	case strings.HasPrefix(string(magic), "PK\x03\x04"):
		archive, err := openZip(from, buffered)
		if err != nil {
			return fmt.Errorf("open the archive: %w", err)
		}
		return unzip(archive, read)
	case strings.HasPrefix(string(magic), "\x1f\x8b"):
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		plain = unzipped
	case string(magic) == "\x28\xb5\x2f\xfd":
		unzipped, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer unzipped.Close()
		plain = unzipped
	}
	text, err := readAll(decoded(plain))
	if err != nil {
		return err
	}
	return read(text)
}

func decoded(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

func readAll(from io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxFile+1))
	if len(data) > maxFile {
		return "", errTooLarge
	}
	return nocopy.String(data), err
}

// openZip reads a file in place, since most of an export may be pictures.
func openZip(from io.Reader, buffered *bufio.Reader) (*zip.Reader, error) {
	if file, ok := from.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return zip.NewReader(file, info.Size())
		}
	}
	data, err := readAll(buffered)
	if err != nil {
		return nil, err
	}
	return zip.NewReader(strings.NewReader(data), int64(len(data)))
}

func unzip(archive *zip.Reader, read func(text string) error) error {
	files := filesNamed(archive, "conversations.json", "conversations-*.json") // a large export has several
	if len(files) == 0 {
		if cause := foreignArchive(archive); cause != "" {
			return errors.New(cause)
		}
		files = filesNamed(archive, "*.json", "*.jsonl")
	}
	if len(files) == 0 {
		return errors.New("it is a zip archive with no conversations.json or other JSON in it")
	}
	room := uint64(maxFile)
	for _, file := range files {
		if file.UncompressedSize64 > room { // the archive's reader holds a file to that size
			return errTooLarge
		}
		room -= file.UncompressedSize64
		if err := readZipped(file, read); err != nil {
			return fmt.Errorf("%q: %w", file.Name, err)
		}
	}
	return nil
}

// filesNamed returns those that match a pattern, in order. Hidden ones are what macOS adds.
func filesNamed(archive *zip.Reader, patterns ...string) (files []*zip.File) {
	for _, file := range archive.File {
		name := path.Base(file.Name)
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok } // the patterns are valid
		if !strings.HasPrefix(name, ".") && slices.ContainsFunc(patterns, matches) {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b *zip.File) int { return cmp.Compare(a.Name, b.Name) })
	return files
}

func readZipped(file *zip.File, read func(text string) error) error {
	opened, err := file.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	text, err := readAll(decoded(opened))
	if err != nil {
		return err
	}
	return read(text)
}
