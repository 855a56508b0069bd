# Every figure is notional. Stores are in tonnes, and a carrier's room in battalions or aircraft.
frigate:
  description: An escort against submarines, aircraft and ships
  simulator: naval
  kind: escort
  domain: surface
  speed: 15 kn
  top_speed: 28 kn
  armour: 1
  toughness: 2
  sensors:
    sonar: {kind: sonar, range: 15 km, detects: [surface, subsurface], mean_time: 15s, error: 0.04, identify: 10 km}
    radar: {kind: radar, range: 80 km, detects: [surface, air], mean_time: 3s, error: 0.005, classify: 50 km, identify: 30 km}
  weapons:
    torpedo: {attacks: [surface, subsurface], range: 10 km, rounds: 12, speed: 45 kn, reload: 5m, mass: 0.3}
    missile: {attacks: air, range: 25 km, rounds: 16, speed: 900 m/s, reload: 20s, hit_chance: 0.6, intercepts: 0.4, mass: 0.3}
    anti-ship: {attacks: surface, range: 120 km, min_range: 5 km, rounds: 8, speed: 280 m/s, reload: 1m, hit_chance: 0.6, mass: 0.8}
    gun:
      {attacks: [land, surface], range: 22 km, rounds: 200, speed: 500 m/s, reload: 5s, hit_chance: 0.05, damage: 0.6, blast: 80 m, mass: 0.03}
  stores: {fuel: 500}
  fuel_use: 3
  figures: {converge_within: 30 km}
destroyer:
  like: frigate
  description: A larger escort, with long-range air defence
  symbol: "10013000001202030000"
  top_speed: 30 kn
  toughness: 3
  sensors:
    radar: {range: 200 km, classify: 120 km, identify: 80 km}
  weapons:
    missile: {range: 80 km, rounds: 48, reload: 10s}
  stores: {fuel: 900}
  fuel_use: 5
corvette:
  like: frigate
  description: A small, fast ship, with no sonar
  symbol: "10013000001202050000"
  top_speed: 32 kn
  toughness: 1
  sensors: {sonar: null}
  weapons:
    torpedo: null
    missile: {range: 10 km, rounds: 8}
    anti-ship: {rounds: 4}
    gun: {range: 15 km}
  stores: {fuel: 120}
  fuel_use: 1.5
submarine:
  description: A diesel-electric attack submarine
  simulator: naval
  kind: submarine
  domain: subsurface
  speed: 5 kn
  top_speed: 18 kn
  altitude: -50 m
  armour: 1
  sensors:
    sonar: {kind: sonar, range: 15 km, detects: [surface, subsurface], mean_time: 60s, error: 0.04, identify: 10 km}
  weapons:
    torpedo: {attacks: [surface, subsurface], range: 10 km, rounds: 12, speed: 45 kn, reload: 5m, mass: 1.5}
  stores: {fuel: 150}
  fuel_use: 0.25
merchant:
  description: An unarmed cargo ship
  simulator: naval
  kind: merchant
  domain: surface
  speed: 12 kn
  top_speed: 18 kn
landing-ship:
  like: merchant
  description: It carries a brigade
  kind: landing-ship
  speed: 14 kn
  top_speed: 20 kn
  armour: 1
  toughness: 3
  stores: {fuel: 1500}
  fuel_use: 4
  carries: {land: 4}
supply-ship:
  like: merchant
  description: A fleet tanker
  kind: supply-ship
  speed: 14 kn
  top_speed: 20 kn
  toughness: 2
  stores: {fuel: 8000, munitions: 600, spares: 10}
  fuel_use: 3
  supplies: {range: 10 km, rates: {fuel: 300, munitions: 20, spares: 0.1}}
aircraft-carrier:
  like: frigate
  description: A light carrier, for twenty aircraft
  kind: carrier
  toughness: 6
  sensors: {sonar: null, radar: {range: 200 km, classify: 120 km, identify: 80 km}}
  weapons: {torpedo: null, anti-ship: null, gun: null, missile: {range: 10 km}}
  stores: {fuel: 5000, munitions: 300}
  fuel_use: 10
  supplies: {range: 1 km, rates: {fuel: 60, munitions: 10}}
  carries: {air: 20}
