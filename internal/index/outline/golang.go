package outline

import (
	"go/ast"
	"go/parser"
	"go/token"

	"kilogo/internal/index/grammar"
)

// goDefinitions uses the standard library's parser, which needs neither cgo nor a process of its own.
func goDefinitions(text string) (found []Definition) {
	files := token.NewFileSet()
	// What precedes an error is kept. Without AllErrors, ten of them would cost the whole file.
	file, _ := parser.ParseFile(files, "", text, parser.ParseComments|parser.SkipObjectResolution|parser.AllErrors)
	line := func(pos token.Pos) int {
		return files.PositionFor(min(pos, file.FileEnd), false).Line // false: a //line comment moves nothing
	}
	add := func(name string, kind grammar.Kind, doc *ast.CommentGroup, node ast.Node) {
		d := Definition{Name: name, Kind: kind, Start: line(node.Pos()), Line: line(node.Pos())}
		if d.End = max(d.Line, line(node.End())); doc != nil {
			d.Start = line(doc.Pos())
		}
		if name != "_" && d.Line > 0 {
			found = append(found, d)
		}
	}
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if d.Recv == nil || len(d.Recv.List) == 0 {
				add(d.Name.Name, grammar.Function, d.Doc, d)
			} else {
				add(firstName(d.Recv.List[0].Type)+"."+d.Name.Name, grammar.Method, d.Doc, d)
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				name, kind, doc := goSpec(spec, d.Tok)
				if !d.Lparen.IsValid() {
					doc = d.Doc
				}
				add(name, kind, doc, spec)
			}
		}
	}
	return found
}

func goSpec(spec ast.Spec, keyword token.Token) (string, grammar.Kind, *ast.CommentGroup) {
	switch s := spec.(type) {
	case *ast.TypeSpec:
		switch s.Type.(type) {
		case *ast.StructType:
			return s.Name.Name, grammar.Struct, s.Doc
		case *ast.InterfaceType:
			return s.Name.Name, grammar.Interface, s.Doc
		}
		return s.Name.Name, grammar.Class, s.Doc
	case *ast.ValueSpec:
		if keyword == token.CONST {
			return s.Names[0].Name, grammar.Constant, s.Doc
		}
		return s.Names[0].Name, grammar.Variable, s.Doc
	}
	return "_", 0, nil
}

// firstName returns T for a receiver such as *T[K].
func firstName(receiver ast.Expr) string {
	for node := range ast.Preorder(receiver) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}
