//! The expression that builds a type's `TypeDescriptor`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Ident, Type};

use crate::attributes::{reprs, stored_name};

const INTEGERS: [&str; 10] = ["i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize"];

/// `types` is the path of the engine's `types` module.
pub fn of(input: &DeriveInput, types: &TokenStream) -> syn::Result<TokenStream> {
    let reprs = reprs(&input.attrs)?;
    match &input.data {
        Data::Struct(data) => {
            let descriptor = of_struct(&input.ident, &data.fields, &reprs, types)?;
            // A read never writes such a field, and only the compiler knows what its type's name stands for.
            let phantoms = data.fields.iter().map(|field| &field.ty).filter(|ty| is_named_phantom(ty));
            Ok(quote! {
                #(let _: ::core::option::Option<::core::marker::PhantomData<_>> = ::core::option::Option::<#phantoms>::None;)*
                #descriptor
            })
        }
        Data::Enum(data) => of_enum(&input.ident, data, &reprs, types),
        Data::Union(_) => Err(Error::new_spanned(&input.ident, "HDF5 has no datatype for a union")),
    }
}

fn is_named_phantom(ty: &Type) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == "PhantomData"))
}

fn of_struct(
    name: &Ident,
    fields: &Fields,
    reprs: &[Ident],
    types: &TokenStream,
) -> syn::Result<TokenStream> {
    let stored: Vec<_> =
        fields.iter().zip(fields.members()).filter(|(field, _)| !is_named_phantom(&field.ty)).collect();
    let has = |word| reprs.iter().any(|repr| repr == word);
    match stored[..] {
        [] => return Err(Error::new_spanned(name, "an `H5Type` struct needs at least one field")),
        [(field, _)] if has("transparent") => {
            let ty = &field.ty;
            return Ok(quote!(<#ty as #types::H5Type>::type_descriptor()));
        }
        _ if has("C") || has("packed") => {}
        _ => {
            let text =
                "an `H5Type` struct must be repr(C), repr(packed), or repr(transparent) with one field";
            return Err(Error::new_spanned(name, text));
        }
    }
    let mut members = Vec::new();
    for (index, (field, access)) in stored.into_iter().enumerate() {
        let default = field.ident.as_ref().map_or_else(|| index.to_string(), Ident::to_string);
        let (name, ty) = (stored_name(&field.attrs, default)?, &field.ty);
        members.push(quote!(#types::CompoundField::typed::<#ty>(#name, ::core::mem::offset_of!(Self, #access), #index)));
    }
    Ok(quote! {
        #types::TypeDescriptor::Compound(#types::CompoundType {
            fields: ::std::vec![#(#members),*],
            size: ::core::mem::size_of::<Self>(),
        })
    })
}

fn of_enum(name: &Ident, data: &DataEnum, reprs: &[Ident], types: &TokenStream) -> syn::Result<TokenStream> {
    let Some(base) = reprs.iter().find(|repr| INTEGERS.iter().any(|integer| repr == integer)) else {
        return Err(Error::new_spanned(name, "an `H5Type` enum needs an integer `repr` of at most 64 bits"));
    };
    if let Some(align) = reprs.iter().find(|repr| *repr == "align") {
        return Err(Error::new_spanned(align, "`align` would make an `H5Type` enum larger than its integer"));
    }
    if data.variants.is_empty() {
        return Err(Error::new_spanned(name, "an `H5Type` enum needs at least one variant"));
    }
    let mut members = Vec::new();
    for variant in &data.variants {
        if !matches!(variant.fields, Fields::Unit) {
            return Err(Error::new_spanned(variant, "the variants of an `H5Type` enum cannot have fields"));
        }
        let (ident, name) = (&variant.ident, stored_name(&variant.attrs, variant.ident.to_string())?);
        members.push(quote! {
            #types::EnumMember { name: ::std::string::String::from(#name), value: Self::#ident as ::core::primitive::i128 as ::core::primitive::u64 }
        });
    }
    let signed = base.to_string().starts_with('i');
    Ok(quote! {
        #types::TypeDescriptor::Enum(#types::EnumType {
            size: const { #types::IntSize::from_int(::core::mem::size_of::<Self>()).expect("at most 64 bits") },
            signed: #signed,
            members: ::std::vec![#(#members),*],
        })
    })
}
