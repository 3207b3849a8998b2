"""What there is to tell of a build. Every page, feed and event takes its words from here."""
