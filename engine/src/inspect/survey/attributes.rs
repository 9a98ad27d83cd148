//! Attributes.

use super::Survey;
use super::dense::Item;
use super::header::Messages;
use crate::format::attribute::AttributeMessage;
use crate::format::message::{Message, MessageType};
use crate::format::{Address, Space};
use crate::inspect::Code;
use crate::object::{Table, quoted};

impl Survey<'_> {
    pub(super) fn attributes(&mut self, messages: &Messages) {
        self.table(messages, Table::Attributes, Self::attribute);
    }

    fn attribute(&mut self, message: &Message, at: Address) -> Option<Item> {
        let (kind, is_shared) = (MessageType::ATTRIBUTE, message.is_shared());
        // What a shared attribute refers to counts it once, however many objects have it.
        let is_new = !is_shared || self.count_user(kind, &message.body);
        let shared = if is_shared { Some(self.shared_body(kind, &message.body, at)?) } else { None };
        let decoded = AttributeMessage::decode(shared.as_deref().unwrap_or(&message.body));
        let attribute = self.expect(decoded, Code::BadMessage, at, "attribute")?;
        if is_new {
            self.attribute_value(attribute, at);
        }
        Some(Item { name: attribute.name.to_vec(), order: Some(message.order.into()) })
    }

    fn attribute_value(&mut self, attribute: AttributeMessage, at: Address) -> Option<()> {
        let AttributeMessage { name, datatype, dataspace, data, .. } = attribute;
        for (kind, part) in [(MessageType::DATATYPE, datatype), (MessageType::DATASPACE, dataspace)] {
            if part.shared {
                self.count_user(kind, part.body);
            }
        }
        let ty = self.datatype(datatype, at)?;
        let space = match dataspace.shared {
            true => Space::decode(&self.shared_body(MessageType::DATASPACE, dataspace.body, at)?, self.sizes),
            false => Space::decode(dataspace.body, self.sizes),
        };
        let elements = space.and_then(|space| {
            let len = space.count().saturating_mul(ty.size as u64);
            data.get(..usize::try_from(len).unwrap_or(usize::MAX))
                .ok_or_else(|| corrupt!("it holds {} of its {len} bytes", data.len()))
        });
        let what = std::fmt::from_fn(|f| write!(f, "attribute {}", quoted(name)));
        let elements = self.expect(elements, Code::BadMessage, at, what)?;
        if ty.has_addresses() {
            self.elements(&ty, elements, at, Code::BadHeapObject);
        }
        Some(())
    }
}
