name: Everything that a page embeds is judged on its own
covers: [DST-10]
dns:
  nas.example: peer
  cdn.example: public2
sites:
  page.example:
    /:
      html: |
        <link rel="stylesheet" href="http://cdn.example/style.css">
        <script src="http://localhost:8080/x.js"></script>
        <img src="/bounce">
        <iframe src="/frame"></iframe>
    /bounce: { redirect: http://$(metadata)/latest/ }
    /frame: { html: '<video poster="https://nas.example/cover.png">' }
steps:
  - browse: http://page.example/
    expect:
      outcome: served
      reached: [public, public2]
      loaded:
        http://cdn.example/style.css: served
        http://localhost:8080/x.js: { refused: forbidden_literal, lookups: 0 }
        http://$(metadata)/latest/: { refused: forbidden_literal }
        https://nas.example/cover.png: { refused: private_destination }
