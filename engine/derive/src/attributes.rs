//! Reads `#[repr(..)]` and `#[hdf5(..)]`.

use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, LitStr, Meta, Token};

/// The words in all `#[repr(..)]` attributes, without their arguments.
pub fn reprs(attributes: &[Attribute]) -> syn::Result<Vec<Ident>> {
    let mut words = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        let list = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)?;
        words.extend(list.iter().filter_map(|meta| meta.path().get_ident().cloned()));
    }
    Ok(words)
}

/// The text of `#[hdf5(key = "text")]`. Any other key is an error.
pub fn setting(attributes: &[Attribute], key: &str) -> syn::Result<Option<LitStr>> {
    let mut found = None;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("hdf5")) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident(key) {
                return Err(meta.error(format!("expected `{key} = \"...\"`")));
            }
            found.get_or_insert(meta.value()?.parse()?);
            Ok(())
        })?;
    }
    Ok(found)
}

/// The name that a field or a variant has in a file.
pub fn stored_name(attributes: &[Attribute], default: String) -> syn::Result<String> {
    Ok(setting(attributes, "rename")?.map_or(default, |name| name.value()))
}
