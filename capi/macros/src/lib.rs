//! The attribute that exports a function of `h5glass-capi`.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Error, FnArg, Ident, ItemFn, ReturnType, Token, parse_macro_input};

/// Exports a Rust function that returns `Result<T>` under its own name, inside the guard.
///
/// `#[api(Major, Minor)]` names the codes of the frame that a failure gets on top of its cause. These may follow:
///
/// - `asynchronous` also exports `NAME_async`, which takes a place in the source first and an event set last.
/// - `keeps_errors` leaves the thread's error stack as it was before the call.
#[proc_macro_attribute]
pub fn api(options: TokenStream, function: TokenStream) -> TokenStream {
    let options = parse_macro_input!(options with Punctuated::<Ident, Token![,]>::parse_terminated);
    let function = parse_macro_input!(function as ItemFn);
    expand(&Vec::from_iter(options), &function).unwrap_or_else(|error| error.into_compile_error().into())
}

fn expand(options: &[Ident], function: &ItemFn) -> syn::Result<TokenStream> {
    let (signature, name) = (&function.sig, &function.sig.ident);
    let ([major, minor, flags @ ..], ReturnType::Type(_, result)) = (options, &signature.output) else {
        return Err(Error::new_spanned(signature, "expected #[api(Major, Minor)] and a Result"));
    };
    if let Some(unknown) = flags.iter().find(|flag| *flag != "asynchronous" && *flag != "keeps_errors") {
        return Err(Error::new_spanned(unknown, "expected `asynchronous` or `keeps_errors`"));
    }
    let has = |wanted: &str| flags.iter().any(|flag| flag == wanted);
    let types = Vec::from_iter(signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(argument) => Some(&argument.ty),
        FnArg::Receiver(_) => None,
    }));
    let arguments = Vec::from_iter((0..types.len()).map(|number| format_ident!("argument_{number}")));
    let keeps_errors = has("keeps_errors");
    let export = |symbol: String, before, after, body| {
        quote! {
            const _: () = {
                #[unsafe(export_name = #symbol)]
                unsafe extern "C-unwind" fn exported(#before #(#arguments: #types,)* #after) -> <#result as crate::guard::Outcome>::C {
                    static FUNCTION: crate::guard::Function = crate::guard::Function {
                        name: #symbol,
                        codes: (crate::error::Major::#major, crate::error::Minor::#minor),
                        keeps_errors: #keeps_errors,
                    };
                    FUNCTION.run(move || #body)
                }
            };
        }
    };
    let call = quote!(#name(#(#arguments),*));
    let plain = export(name.to_string(), quote!(), quote!(), call.clone());
    let asynchronous = has("asynchronous").then(|| {
        let place = quote!(_: crate::c::Text, _: crate::c::Text, _: ::std::ffi::c_uint,);
        export(
            format!("{name}_async"),
            place,
            quote!(set: crate::c::Id),
            quote!(crate::h5es::at_once(set, || #call)),
        )
    });
    Ok(quote!(#[allow(clippy::too_many_arguments)] #function #plain #asynchronous).into())
}
