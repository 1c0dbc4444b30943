//! The choices that make a case. proptest shrinks them towards fewer moves and first options.

use proptest::prelude::*;

const MOST_MOVES: usize = 10;

/// All the choices of one move.
type Gene = [u8; 32];

/// Any plan makes a valid scenario, so no shrinking step is wasted.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub(super) moves: Vec<Gene>,
    pub(super) world: Gene,
    pub(super) policy: Gene,
    pub(super) grant: Gene,
    pub(super) schedule: u16,
}

pub(super) struct Dice<'a>(std::slice::Iter<'a, u8>);

/// Something that a world of this kind can do next, and how often it should.
pub(super) type Move<W> = (usize, fn(&mut W, &mut Dice<'_>));

impl Plan {
    pub(super) fn any() -> impl Strategy<Value = Self> {
        let gene = any::<Gene>;
        (prop::collection::vec(gene(), 1..=MOST_MOVES), gene(), gene(), gene(), any::<u16>())
            .prop_map(|(moves, world, policy, grant, schedule)| Self {
                moves,
                world,
                policy,
                grant,
                schedule,
            })
    }

    /// Each case switches some kinds of move off, so that the others come often enough to meet.
    pub(super) fn play<W>(&self, world: &mut W, kinds: &[Move<W>]) {
        let is_on = |index: usize| self.world[31 - index / 8] >> (index % 8) & 1 == 0;
        let mut table = Vec::new();
        for (_, &(weight, act)) in
            kinds.iter().enumerate().filter(|&(index, _)| index == 0 || is_on(index))
        {
            table.extend(std::iter::repeat_n(act, weight));
        }
        for gene in &self.moves {
            let mut dice = Dice::new(gene);
            dice.pick(&table)(world, &mut dice);
        }
    }
}

impl<'a> Dice<'a> {
    pub(super) fn new(gene: &'a Gene) -> Self {
        Self(gene.iter())
    }

    /// Up to 256.
    pub(super) fn below(&mut self, count: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) * count / 256
    }

    pub(super) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// False once it is shrunk.
    pub(super) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    /// Once in so many times, one of the options.
    pub(super) fn maybe<T: Clone>(&mut self, one_in: usize, options: &[T]) -> Option<T> {
        self.one_in(one_in).then(|| self.pick(options))
    }
}
