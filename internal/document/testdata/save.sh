#!/bin/sh
# Has LibreOffice save the documents here from their sources, the .fodt and .fods files.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
save() { soffice "-env:UserInstallation=file://$work/profile" --headless --convert-to "$@"; }

save docx report.fodt
save xlsx budget.fods
save pdf report.fodt scanned.fodt
save doc scanned.fodt
save 'pdf:writer_pdf_Export:{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"dummy"}}' \
	--outdir "$work" scanned.fodt
mv "$work/scanned.pdf" locked.pdf
