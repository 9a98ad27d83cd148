//! Sections of plain values, and their setters and getters, from tables.

/// Defines a [`Section`](super::Section) with its defaults.
macro_rules! section {
    (
        $(#[$doc:meta])*
        $name:ident of $class:ident $(, checked by $check:expr)? => { $($(#[$field_doc:meta])* $field:ident: $ty:ty = $default:expr,)+ }
    ) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq)]
        #[allow(unpredictable_function_pointer_comparisons, reason = "a program's callback has one address")]
        pub(crate) struct $name {
            $($(#[$field_doc])* pub $field: $ty,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }

        impl $crate::h5p::Section for $name {
            fn class() -> $crate::c::Id {
                $crate::h5p::$class
            }

            $(fn check(&self) -> $crate::error::Result<()> {
                $check(self).map(drop)
            })?
        }
    };
}

/// Exports setters and getters whose arguments are fields of a section. `if` gives what a setter demands of them.
macro_rules! accessors {
    ($section:ty: $($set:ident $get:ident($($field:ident: $ty:ty),+) $(if $is_valid:expr)?;)+) => {$(
        #[api(PropertyList, CantSet)]
        fn $set(list: Id, $($field: $ty),+) -> Result<()> {
            $(let is_valid: bool = $is_valid;
            if !is_valid {
                return Err(bad_value!("the values must meet {}", stringify!($is_valid)));
            })?
            $crate::h5p::replace(list, |values: &mut $section| {
                $(values.$field = $field;)+
                Ok(())
            })
        }

        #[api(PropertyList, CantGet)]
        fn $get(list: Id, $($field: Out<$ty>),+) -> Result<()> {
            let values = $crate::h5p::read::<$section>(list)?;
            $($field.set(values.$field);)+
            Ok(())
        }
    )+};
}

/// The same for fields that are text, where null is none.
macro_rules! text_accessors {
    ($section:ty: $($set:ident $get:ident($field:ident);)+) => {$(
        #[api(PropertyList, CantSet)]
        fn $set(list: Id, text: Text) -> Result<()> {
            let text = text.optional().map(|_| text.utf8("prefix")).transpose()?.unwrap_or_default();
            $crate::h5p::change(list, |values: &mut $section| Ok(text.clone_into(&mut values.$field)))
        }

        #[api(PropertyList, CantGet)]
        fn $get(list: Id, text: TextOut, room: usize) -> Result<isize> {
            Ok(text.set_text(room, $crate::h5p::read::<$section>(list)?.$field.as_bytes()))
        }
    )+};
}
