# Questions about Kelpie Bay, for `geocontract eval`. A model wrote them, and
# tests/runtime/test_eval_demo.py checks each answer with GeoPandas.
- id: repairs
  question: How many hydrants are awaiting repair?
  answer: 15
- id: listed
  question: How many buildings are protected as historic?
  answer: 39
- id: parks
  question: What are the addresses of the parks?
  answer: [Castle Street Gardens, Rowan Street Gardens]
- id: overdue
  question: How many hydrants were last inspected before July 2024?
  answer: 34
- id: near_hall
  question: How many hydrants are within 200 m of the town hall's door?
  answer: 9
- id: nearest
  question: What are the tags of the three hydrants nearest the town hall's door, nearest first?
  answer: [H041, H118, H126]
  ordered: true
- id: harbour_area
  question: How large is the Harbour planning zone, in square metres?
  answer: 194517
  tolerance: 0.001
- id: high_street
  question: How long is High Street, in metres?
  answer: 1620.5
  tolerance: 0.001
- id: fire_to_school
  question: How many metres lie between the closest walls of the Fire Station and the Primary School?
  answer: 344.1
  tolerance: 0.002
- id: lifeboat_zone
  question: What is the name of the planning zone in which the Lifeboat Station stands?
  answer: Harbour
- id: fire_roads
  question: Which roads, by name, pass within 60 m of the Fire Station's walls?
  answer: [High Street, Selkie Wynd]
- id: school_repair
  question: Which hydrant that awaits repair is nearest the Primary School? Give its tag.
  answer: H040
- id: flooded
  question: How many parcels lie at least partly on land that floods about once a decade?
  answer: 84
- id: flooded_value
  question: What is the total value in pounds of the parcels that touch any flood zone, for each code of use?
  answer: {C: 35870000, I: 12927000, R: 14641000}
- id: kiln_flow
  question: What is the mean flow of the hydrants in the Kiln Works zone, in litres per second?
  answer: 19.28
  tolerance: 0.002
- id: per_zone
  question: How many buildings stand in each planning zone? Give the zones by name.
  answer: {Harbour: 76, Kiln Works: 75, Town Centre: 159, West End: 155, East End: 103, Moorside: 334}
