//! The `H5Type` derive macro. Use it through `h5glass`, which re-exports it.

mod attributes;
mod descriptor;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, parse_macro_input};

/// Describes a struct as an HDF5 compound, or a fieldless enum as an HDF5 enum.
///
/// - A struct must be `#[repr(C)]`, `#[repr(packed)]` or `#[repr(transparent)]`. The last has the type of
///   its one field. `PhantomData` fields are left out, and a tuple struct's fields are named `0`, `1`, ...
/// - An enum must have an integer `repr`.
/// - `#[hdf5(rename = "name")]` on a field or a variant sets its name in the file.
/// - `#[hdf5(crate = "path")]` on the type says where h5glass is, if it is not a direct dependency.
#[proc_macro_derive(H5Type, attributes(hdf5))]
pub fn derive_h5type(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let engine = match attributes::setting(&input.attrs, "crate")? {
        Some(path) => path.parse()?,
        None => engine_path(),
    };
    let types = quote!(#engine::types);
    let descriptor = descriptor::of(input, &types)?;
    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters #types::H5Type for #name #arguments #bounds {
            fn type_descriptor() -> #types::TypeDescriptor {
                #descriptor
            }
        }
    })
}

/// What the crate being compiled calls h5glass, or a crate that stands in for hdf5-metno by re-exporting it.
fn engine_path() -> TokenStream {
    let found = ["h5glass", "hdf5-metno", "hdf5"].into_iter().find_map(|package| {
        crate_name(package).ok().map(|found| match found {
            FoundCrate::Name(name) => name,
            FoundCrate::Itself => package.replace('-', "_"),
        })
    });
    let name = format_ident!("{}", found.as_deref().unwrap_or("h5glass"));
    quote!(::#name)
}

#[cfg(test)]
mod tests {
    use syn::parse_quote;

    #[test]
    fn types_without_a_known_layout_are_refused() {
        let cases = [
            (parse_quote! { struct A { x: u8 } }, "repr(C)"),
            (parse_quote! { #[repr(C)] struct A; }, "at least one field"),
            (parse_quote! { #[repr(C)] struct A<T>(PhantomData<T>); }, "at least one field"),
            (parse_quote! { enum A { X } }, "integer `repr`"),
            (parse_quote! { #[repr(u8, align(4))] enum A { X } }, "align"),
            (parse_quote! { #[repr(u8)] enum A { X(u8) } }, "cannot have fields"),
            (parse_quote! { #[repr(u8)] enum A {} }, "at least one variant"),
            (parse_quote! { #[repr(C)] union A { x: u8 } }, "union"),
            (parse_quote! { #[repr(C)] struct A { #[hdf5(renam = "y")] x: u8 } }, "`rename"),
        ];
        for (input, expected) in cases {
            let message = super::expand(&input).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
