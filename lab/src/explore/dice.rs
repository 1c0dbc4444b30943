//! The choices that make a case. Any choices make a valid scenario, so a search can change them freely.

use std::hash::BuildHasher;
use std::ops::Range;
use std::panic::Location;

use fastrand::Rng;
use foldhash::quality::FixedState;

use super::draft::Draft;

const MOVES_AT_FIRST: Range<usize> = 3..13;
const MAX_MOVES: usize = 20;

/// All the choices of one case.
#[derive(Clone)]
pub(super) struct Plan {
    pub(super) kind: usize,
    pub(super) schedule: u16,
    world: Dice,
    /// A set bit switches a kind of move off, so that the others come often enough to meet.
    switched_off: u64,
    /// The first roll of each chooses its kind.
    moves: Vec<Dice>,
}

/// The choices of a case's set-up, or of one move.
#[derive(Clone)]
pub(super) struct Dice {
    seed: u64,
    /// Rolls that a search has changed, by their number.
    loaded: Vec<(usize, u32)>,
    /// For each roll so far, the place in the generator that asked and what it got, as a hash.
    choices: Vec<u64>,
    /// The top-level steps that the move added.
    steps: Range<usize>,
}

/// How often a world should do something, and how it does that.
pub(super) type Move<W> = (usize, fn(&mut W, &mut Dice));

impl Plan {
    pub(super) fn any(kind: usize, random: &mut Rng) -> Self {
        Self {
            kind,
            schedule: random.u16(..),
            world: Dice::any(random),
            switched_off: random.u64(..),
            moves: (0..random.usize(MOVES_AT_FIRST)).map(|_| Dice::any(random)).collect(),
        }
    }

    /// A plan that is nearly this one. It may take a move from `other`.
    pub(super) fn varied(&self, other: &Self, random: &mut Rng) -> Self {
        let mut plan = self.clone();
        for _ in 0..random.usize(1..=3) {
            plan.vary(other, random);
        }
        plan.moves.truncate(MAX_MOVES);
        for dice in plan.moves.iter_mut().chain([&mut plan.world]) {
            dice.choices.clear();
        }
        plan
    }

    /// The dice for the set-up.
    pub(super) fn world(&mut self) -> &mut Dice {
        &mut self.world
    }

    /// Drops the moves after the first `count`, for a world whose moves are costly.
    pub(super) fn keep_moves(&mut self, count: usize) {
        self.moves.truncate(count);
    }

    /// Takes the moves. The first kind is never switched off.
    pub(super) fn play<W: AsMut<Draft>>(&mut self, world: &mut W, kinds: &[Move<W>]) {
        let mut table = Vec::new();
        for (index, &(weight, act)) in (0..).zip(kinds) {
            if index == 0 || self.switched_off.rotate_right(index) & 1 == 0 {
                table.extend(std::iter::repeat_n(act, weight));
            }
        }
        for dice in &mut self.moves {
            let first = world.as_mut().steps.len();
            let kind = dice.roll(table.len());
            // Its place in this case's table means nothing in another's.
            dice.choices.push(0);
            table[kind](world, dice);
            dice.steps = first..world.as_mut().steps.len();
        }
    }

    /// The choices of the set-up.
    pub(super) fn set_up_choices(&self) -> &[u64] {
        &self.world.choices
    }

    /// For each move, its choices and its top-level steps.
    pub(super) fn move_choices(&self) -> impl Iterator<Item = (&[u64], Range<usize>)> {
        self.moves.iter().map(|dice| (&dice.choices[..], dice.steps.clone()))
    }

    fn vary(&mut self, other: &Self, random: &mut Rng) {
        let one = random.usize(..self.moves.len());
        let place = random.usize(..=self.moves.len());
        match random.u8(..10) {
            0..=2 => self.moves[one].change_one_roll(random),
            3 => self.world.change_one_roll(random),
            4 => self.moves.insert(place, Dice::any(random)),
            5 => self.moves.insert(place, other.moves[random.usize(..other.moves.len())].clone()),
            // The second of two is often where a mistake shows.
            6 | 7 => {
                let mut twin = self.moves[one].clone();
                if random.bool() {
                    twin.change_one_roll(random);
                }
                self.moves.insert(place, twin);
            }
            8 if self.moves.len() > 1 => drop(self.moves.remove(one)),
            _ => self.schedule = random.u16(..),
        }
    }
}

impl Dice {
    fn any(random: &mut Rng) -> Self {
        Self { seed: random.u64(..), loaded: Vec::new(), choices: Vec::new(), steps: 0..0 }
    }

    #[track_caller]
    pub(super) fn below(&mut self, count: usize) -> usize {
        let number = self.roll(count);
        self.note(number);
        number
    }

    #[track_caller]
    pub(super) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of each as a single choice, so that every pair is a feature.
    #[track_caller]
    pub(super) fn both<A: Clone, B: Clone>(&mut self, first: &[A], second: &[B]) -> (A, B) {
        let number = self.below(first.len() * second.len());
        (first[number / second.len()].clone(), second[number % second.len()].clone())
    }

    #[track_caller]
    pub(super) fn one_in(&mut self, count: usize) -> bool {
        let holds = self.roll(count) == 0;
        self.note(holds.into());
        holds
    }

    /// Once in so many times, one of the options.
    #[track_caller]
    pub(super) fn maybe<T: Clone>(&mut self, one_in: usize, options: &[T]) -> Option<T> {
        let number = self.roll(one_in * options.len()).min(options.len());
        self.note(number);
        options.get(number).cloned()
    }

    fn roll(&self, count: usize) -> usize {
        let nth = self.choices.len();
        let loaded = self.loaded.iter().rfind(|&&(number, _)| number == nth);
        let value = loaded.map_or_else(|| hash((self.seed, nth as u64)) as u32, |&(_, it)| it);
        ((u64::from(value) * count as u64) >> u32::BITS) as usize
    }

    /// Among hundreds of numbers, one is as good as the next.
    #[track_caller]
    fn note(&mut self, number: usize) {
        const MAX_OPTIONS: usize = 64;
        let place = Location::caller();
        let option = (number % MAX_OPTIONS) as u64;
        self.choices.push(hash((place.file(), place.line(), place.column(), option)));
    }

    fn change_one_roll(&mut self, random: &mut Rng) {
        self.loaded.push((random.usize(..=self.choices.len()), random.u32(..)));
    }
}

/// The same in every run of one build.
pub(super) fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}
