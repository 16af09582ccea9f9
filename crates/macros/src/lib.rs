//! The [`macro@kernel`] and [`macro@phases`] attributes of Driftline. Use them through `driftline_kernel`.

mod parameter;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::Nothing;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, Expr, ExprMethodCall, Ident, ItemFn, LitInt, Result, ReturnType, parse_macro_input, parse_quote,
};

use parameter::{Parameter, first_is_block, has_rounds};

/// The largest block that CUDA and HIP devices accept.
const MAX_BLOCK: u32 = 1024;
/// The most blocks, and threads, that a multiprocessor holds.
const MAX_RESIDENT: (u32, u32) = (32, 2048);

/// Marks a function as a kernel, and adds a module of the same name with a `launch` function.
///
/// `#[kernel(block = N)]` asks a GPU for blocks of at most N threads. With `blocks = M` too, it uses few enough
/// registers for M blocks to share a multiprocessor. No result depends on either.
#[proc_macro_attribute]
pub fn kernel(arguments: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(arguments.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// Marks a function that holds phases for a kernel: it and they are inlined, as a kernel's own are.
#[proc_macro_attribute]
pub fn phases(arguments: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    parse_macro_input!(arguments as Nothing);
    inlined(parse_macro_input!(item as ItemFn)).into()
}

fn inlined(mut function: ItemFn) -> TokenStream {
    InlinePhases.visit_block_mut(&mut function.block);
    function.attrs.retain(|attribute| !attribute.path().is_ident("inline"));
    quote!(#[inline(always)] #function)
}

fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    check_hints(arguments)?;
    let function: ItemFn = syn::parse2(item)?;
    let signature = &function.sig;
    if !signature.generics.params.is_empty() {
        return Err(Error::new_spanned(&signature.generics, "a kernel has no generic parameters"));
    }
    if !matches!(signature.output, ReturnType::Default) {
        return Err(Error::new_spanned(&signature.output, "a kernel returns nothing"));
    }
    let is_block = first_is_block(signature)?;
    let parameters =
        signature.inputs.iter().enumerate().skip(1).map(Parameter::parse).collect::<Result<Vec<_>>>()?;

    // Hygienic, so that a kernel's own parameters may have these names.
    let [stream, count, block] =
        ["stream", "count", "block"].map(|name| Ident::new(name, Span::mixed_site()));
    let first = if is_block { quote!(#block) } else { quote!(#block.index()) };
    let declarations = parameters.iter().filter_map(Parameter::declaration);
    let names: Vec<_> = parameters.iter().map(|parameter| &parameter.name).collect();
    let bound = nest(parameters.iter().filter_map(Parameter::binding));
    let launch = if has_rounds(&parameters, is_block)? { quote!(launch_rounds) } else { quote!(launch) };
    let views = nest(names.iter().map(|name| quote!(#name)));

    let name = signature.ident.clone();
    let visibility = function.vis.clone();
    let text = name.to_string();
    let module_doc = format!("Launches the kernel `{name}`.");
    let launch_doc = format!("Queues `{name}` for `count` {}.", if is_block { "blocks" } else { "items" });

    let function = inlined(function);
    Ok(quote! {
        #function

        #[doc = #module_doc]
        #visibility mod #name {
            #[allow(unused_imports)]
            use super::*;

            #[doc = #launch_doc]
            #[allow(private_interfaces, clippy::too_many_arguments)]
            pub fn launch(
                #stream: &::driftline_runtime::Stream,
                #count: u32,
                #(#declarations),*
            ) -> ::driftline_runtime::Result<()> {
                ::driftline_runtime::launch::Kernel {
                    name: #text,
                    sources: &crate::SOURCES,
                    is_block: #is_block,
                }
                .#launch(#stream, #count, #bound, #[inline(always)] |#block, #views| super::#name(#first, #(#names),*))
            }
        }
    })
}

/// `(a, (b, ()))`: a list of any length that one pair of trait implementations can walk.
fn nest(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

/// The translator reads the hints; a mistake in them should still stop the build.
fn check_hints(arguments: TokenStream) -> Result<()> {
    let (mut threads, mut blocks) = (None, None);
    let parser = syn::meta::parser(|meta| {
        let hint = match meta.path.get_ident() {
            Some(name) if name == "block" => &mut threads,
            Some(name) if name == "blocks" => &mut blocks,
            _ => return Err(meta.error("expected `block = N` or `blocks = M`")),
        };
        *hint = Some(meta.value()?.parse::<LitInt>()?.base10_parse::<u32>()?);
        Ok(())
    });
    syn::parse::Parser::parse2(parser, arguments.clone())?;
    let (most_blocks, most_threads) = MAX_RESIDENT;
    let mistake = match (threads, blocks) {
        (Some(threads), _) if !(1..=MAX_BLOCK).contains(&threads) => {
            format!("a block has 1 to {MAX_BLOCK} threads")
        }
        (None, Some(_)) => "`blocks = M` needs `block = N`".into(),
        (Some(threads), Some(blocks))
            if !(1..=most_blocks).contains(&blocks) || threads * blocks > most_threads =>
        {
            format!("a multiprocessor holds 1 to {most_blocks} blocks, and at most {most_threads} threads")
        }
        _ => return Ok(()),
    };
    Err(Error::new_spanned(arguments, mistake))
}

/// A closure left out of line would lose the CPU features of the chunk that runs it.
struct InlinePhases;

impl VisitMut for InlinePhases {
    fn visit_expr_method_call_mut(&mut self, call: &mut ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        if (call.method == "phase" || call.method == "repeat")
            && let Some(Expr::Closure(closure)) = call.args.last_mut()
            && closure.attrs.is_empty()
        {
            closure.attrs.push(parse_quote!(#[inline(always)]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misuse_is_explained() {
        let cases = [
            (quote!(), quote! { fn k() {} }, "first parameter"),
            (quote!(), quote! { fn k(index: usize) {} }, "first parameter"),
            (quote!(), quote! { fn k(index: u32) -> u32 { 0 } }, "returns nothing"),
            (quote!(), quote! { fn k<T>(index: u32) {} }, "generic"),
            (quote!(), quote! { fn k(index: u32, cuts: &Cuts) {} }, "by value"),
            (quote!(), quote! { fn k(index: u32, hits: In) {} }, "element type"),
            (quote!(), quote! { fn k(index: u32, round: Round, own: &mut u32) {} }, "through `Scatter`"),
            (quote!(block = 0), quote! { fn k(index: u32) {} }, "1 to 1024"),
            (quote!(blocks = 4), quote! { fn k(index: u32) {} }, "needs `block = N`"),
            (quote!(block = 256, blocks = 9), quote! { fn k(index: u32) {} }, "2048 threads"),
            (quote!(grid = 4), quote! { fn k(index: u32) {} }, "block = N"),
        ];
        for (arguments, item, expected) in cases {
            let message = expand(arguments, item).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn the_body_and_its_phases_are_inlined() {
        let mut body: syn::Block = parse_quote!({
            block.repeat(|| {
                block.phase(4, |i| {});
                false
            })
        });
        InlinePhases.visit_block_mut(&mut body);
        assert_eq!(quote!(#body).to_string().matches("inline (always)").count(), 2);
    }
}
