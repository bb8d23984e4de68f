//go:build cgo

package grammar

import (
	"unsafe"

	c "github.com/tree-sitter/tree-sitter-c/bindings/go"
	cpp "github.com/tree-sitter/tree-sitter-cpp/bindings/go"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	php "github.com/tree-sitter/tree-sitter-php/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	ruby "github.com/tree-sitter/tree-sitter-ruby/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

// kinds maps the types of a grammar's nodes to what they define.
type kinds map[string]Kind

func language(name string) (unsafe.Pointer, kinds) {
	switch name {
	case "TypeScript":
		return typescript.LanguageTypescript(), scriptKinds()
	case "TSX", "JavaScript": // the grammar of TSX extends that of JavaScript with JSX
		return typescript.LanguageTSX(), scriptKinds()
	case "Python":
		return python.Language(), kinds{"function_definition": Function, "class_definition": Class}
	case "Rust":
		return rust.Language(), kinds{
			"function_item": Function, "function_signature_item": Function, "macro_definition": Function,
			"struct_item": Struct, "union_item": Struct, "enum_item": Enum, "trait_item": Interface, "impl_item": Class,
			"type_item": Class, "mod_item": Module, "const_item": Constant, "static_item": Variable,
		}
	case "Java":
		return java.Language(), kinds{
			"class_declaration": Class, "record_declaration": Class, "enum_declaration": Enum,
			"interface_declaration": Interface, "annotation_type_declaration": Interface,
			"method_declaration": Method, "constructor_declaration": Method, "compact_constructor_declaration": Method,
		}
	case "C":
		return c.Language(), cKinds()
	case "C++":
		return cpp.Language(), cKinds()
	case "Ruby":
		return ruby.Language(), kinds{"method": Function, "singleton_method": Method, "class": Class, "module": Module}
	case "PHP":
		return php.LanguagePHP(), kinds{
			"function_definition": Function, "method_declaration": Method, "class_declaration": Class, "trait_declaration": Class,
			"interface_declaration": Interface, "enum_declaration": Enum,
		}
	}
	return nil, nil
}

func scriptKinds() kinds {
	return kinds{
		"function_declaration": Function, "generator_function_declaration": Function, "function_signature": Function,
		"method_definition": Method, "abstract_method_signature": Method,
		"class_declaration": Class, "abstract_class_declaration": Class, "type_alias_declaration": Class,
		"interface_declaration": Interface, "enum_declaration": Enum, "internal_module": Module, "module": Module,
		"variable_declarator": Variable, "public_field_definition": Variable, "pair": Variable, "assignment_expression": Variable,
		"export_statement": Variable,
	}
}

func cKinds() kinds {
	return kinds{
		"function_definition": Function, "declaration": Function, "field_declaration": Function, "preproc_function_def": Function,
		"struct_specifier": Struct, "union_specifier": Struct, "enum_specifier": Enum, "class_specifier": Class,
		"type_definition": Class, "alias_declaration": Class, "namespace_definition": Module,
	}
}
