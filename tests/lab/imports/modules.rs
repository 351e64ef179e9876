//! Reads a crate's source, and finds which file uses an item that another file defines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::token::Comma;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ExprLit, Ident, Item, ItemMod, Lit, Meta, UseTree, Visibility};

/// More re-exports in a row than this can only be a name that leads to itself, as in `use a::a`.
const MAX_HOPS: usize = 8;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: PathBuf,
    pub to: PathBuf,
    pub item: String,
}

/// Test code is left out, and a `pub use` counts only for the files that go through it.
pub fn imports(crate_root: &Path) -> BTreeSet<Import> {
    let mut tree = Tree::default();
    tree.read_file(crate_root, crate_root.parent().unwrap(), None);

    let mut imports = BTreeSet::new();
    for (id, module) in tree.modules.iter().enumerate() {
        for path in &module.mentions {
            for found in tree.resolve(id, path, MAX_HOPS) {
                let Found::Item(owner, item) = found else { continue };
                let (from, to) = (module.file.clone(), tree.modules[owner].file.clone());
                imports.extend((from != to).then_some(Import { from, to, item }));
            }
        }
    }
    imports
}

type ModuleId = usize;
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// Where the files of its children are.
    folder: PathBuf,
    parent: Option<ModuleId>,
    /// With `cfg`, one name can stand for several modules or items.
    children: BTreeMap<String, Vec<ModuleId>>,
    uses: BTreeMap<String, Vec<Segments>>,
    globs: Vec<Segments>,
    defines: BTreeSet<String>,
    mentions: Vec<Segments>,
}

enum Found {
    Module(ModuleId),
    Item(ModuleId, String),
}

#[derive(Default)]
struct Tree {
    modules: Vec<Module>,
    reading: ModuleId,
}

impl Tree {
    /// What `path` means in `module`. Another crate's items and local variables give nothing.
    fn resolve(&self, module: ModuleId, path: &[String], hops: usize) -> Vec<Found> {
        let (Some((name, rest)), Some(hops)) = (path.split_first(), hops.checked_sub(1)) else {
            return Vec::new();
        };
        let enter = |found| match found {
            Found::Module(inner) if !rest.is_empty() => self.resolve(inner, rest, MAX_HOPS),
            found => vec![found],
        };
        self.look_up(module, name, rest.is_empty(), hops).into_iter().flat_map(enter).collect()
    }

    fn look_up(&self, id: ModuleId, name: &str, is_last: bool, hops: usize) -> Vec<Found> {
        let module = &self.modules[id];
        // A function may share its name with a module, and then only a longer path means the module.
        let is_item = module.defines.contains(name) || module.uses.contains_key(name);
        let children = module.children.get(name).filter(|_| !(is_last && is_item));
        match (name, children, module.uses.get(name)) {
            ("crate", ..) => vec![Found::Module(0)],
            ("self", ..) => vec![Found::Module(id)],
            ("super", ..) => module.parent.map(Found::Module).into_iter().collect(),
            (_, Some(children), _) => children.iter().copied().map(Found::Module).collect(),
            _ if module.defines.contains(name) => vec![Found::Item(id, name.into())],
            (_, _, Some(uses)) => uses.iter().flat_map(|to| self.resolve(id, to, hops)).collect(),
            _ => self.look_up_in_globs(id, name, is_last, hops),
        }
    }

    fn look_up_in_globs(&self, id: ModuleId, name: &str, is_last: bool, hops: usize) -> Vec<Found> {
        let sources = self.modules[id].globs.iter().flat_map(|glob| self.resolve(id, glob, hops));
        let look_in = |source| match source {
            Found::Module(source) if hops > 0 => self.look_up(source, name, is_last, hops - 1),
            _ => Vec::new(),
        };
        sources.flat_map(look_in).collect()
    }

    fn read_file(&mut self, file: &Path, folder: &Path, parent: Option<ModuleId>) -> ModuleId {
        let text = std::fs::read_to_string(file).unwrap_or_else(|e| panic!("{file:?}: {e}"));
        let syntax = syn::parse_file(&text).unwrap_or_else(|e| panic!("{file:?}: {e}"));
        self.read(&syntax.items, file, folder, parent)
    }

    fn read(
        &mut self,
        items: &[Item],
        file: &Path,
        folder: &Path,
        parent: Option<ModuleId>,
    ) -> ModuleId {
        let id = self.modules.len();
        let (file, folder) = (file.into(), folder.into());
        self.modules.push(Module { file, folder, parent, ..Module::default() });
        self.reading = id;
        items.iter().for_each(|item| self.visit_item(item));
        self.reading = parent.unwrap_or(id);
        id
    }

    fn current(&mut self) -> &mut Module {
        &mut self.modules[self.reading]
    }

    fn add_use(&mut self, tree: &UseTree, before: &[String], is_reexport: bool) {
        let path_to = |last: &Ident| match last == "self" && !before.is_empty() {
            true => before.to_vec(),
            false => [before, &[last.to_string()]].concat(),
        };
        let (path, rename) = match tree {
            UseTree::Path(use_) => {
                return self.add_use(&use_.tree, &path_to(&use_.ident), is_reexport);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|one| self.add_use(one, before, is_reexport));
            }
            UseTree::Glob(_) => return self.current().globs.push(before.to_vec()),
            UseTree::Name(use_) => (path_to(&use_.ident), None),
            UseTree::Rename(use_) => (path_to(&use_.ident), Some(use_.rename.to_string())),
        };
        let name = rename.or(path.last().cloned()).unwrap();
        self.current().mentions.extend((!is_reexport).then(|| path.clone()));
        self.current().uses.entry(name).or_default().push(path);
    }
}

impl Visit<'_> for Tree {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = attributes_and_name(item);
        if !is_for_tests(attributes) {
            self.current().defines.extend(name.map(Ident::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        let (name, parent) = (item.ident.to_string(), Some(self.reading));
        let (file, folder) = (self.current().file.clone(), self.current().folder.join(&name));
        let children = if let Some((_, items)) = &item.content {
            vec![self.read(items, &file, &folder, parent)]
        } else {
            let named = path_attributes(&item.attrs).into_iter().map(|to| file.with_file_name(to));
            let usual = [folder.with_extension("rs"), folder.join("mod.rs")];
            let files = Vec::from_iter(named.chain(usual).filter(|file| file.exists()));
            assert!(!files.is_empty(), "{file:?}: cannot find `mod {name}`");
            let folder_of = |file: &Path| match file.ends_with("mod.rs") {
                true => file.parent().unwrap().to_owned(),
                false => file.with_extension(""),
            };
            files.iter().map(|file| self.read_file(file, &folder_of(file), parent)).collect()
        };
        self.current().children.entry(name).or_default().extend(children);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, &[], !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string());
        self.current().mentions.push(segments.collect());
        visit::visit_path(self, path);
    }

    /// The arguments of macros and attributes are not parsed, so this looks for `a::b` in them.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let mut text = String::new();
        for token in tokens.clone() {
            match token {
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                TokenTree::Ident(name) if text.ends_with("::") => text += &name.to_string(),
                TokenTree::Ident(name) => text += &format!(" {name}"),
                TokenTree::Punct(mark) if mark.as_char() == ':' => text.push(':'),
                _ => text.push(' '),
            }
        }
        let paths = text.split(' ').filter(|word| word.contains("::"));
        let segments = |path: &str| path.split("::").map(String::from).collect();
        self.current().mentions.extend(paths.map(segments));
    }
}

fn attributes_and_name(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Union(item) => (&item.attrs, Some(&item.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Impl(item) => (&item.attrs, None),
        Item::Mod(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let conditions = attributes.iter().filter_map(|one| one.meta.require_list().ok());
    conditions.filter(|list| list.path.is_ident("cfg")).any(|list| {
        let condition = list.tokens.to_string().replace(' ', "");
        condition == "test" || condition.starts_with("all(test,")
    })
}

/// The files that `#[path = "…"]` names, also inside a `cfg_attr`.
fn path_attributes(attributes: &[Attribute]) -> Vec<String> {
    let unconditional = |attribute: &Attribute| match attribute.path().is_ident("cfg_attr") {
        true => attribute.parse_args_with(Punctuated::<Meta, Comma>::parse_terminated).unwrap(),
        false => Punctuated::from_iter([attribute.meta.clone()]),
    };
    let file = |meta: Meta| match &meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(file), .. }) => Some(file.value()),
        _ => None,
    };
    let all = attributes.iter().flat_map(unconditional);
    all.filter(|meta| meta.path().is_ident("path")).filter_map(file).collect()
}
