#!/usr/bin/env perl
# Run at the top of an archive with its pages as arguments. A link to something that the archive
# lacks becomes plain text, which says where it lies in the source.
use strict;
use warnings;
use File::Basename qw(dirname);

# from_top PAGE TARGET gives the path of a link's target. That need not exist, so realpath will not do.
sub from_top {
	my ($page, $target) = @_;
	my @path;
	for my $step (split m{/}, $target =~ m{^/} ? $target : dirname($page) . "/$target") {
		if ($step eq '..') { pop @path } elsif ($step ne '.' && $step ne '') { push @path, $step }
	}
	return join('/', @path) || '.';
}

sub packed_link {
	my ($page, $link, $text, $target) = @_;
	$target =~ s/#.*//;
	return $link if $target eq '' || $target =~ /^[a-z]+:/;
	my $path = from_top($page, $target);
	# The archive's README.md is not the page that the manual means.
	return $link if -e $path && $path ne 'README.md';
	return $text =~ /^`?\Q$path\E`?$/ ? "`$path` (in the source)" : "$text (`$path` in the source)";
}

my $code = qr/^[ ]*```.*?^[ ]*```|``.+?``|`[^`]+`/ms;
my $link = qr/!?\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(([^\s()]+)(?:\s+"[^"]*")?\)/;
local ($/, $^I) = (undef, '');
while (<>) {
	s/($code)|($link)/$1 \/\/ packed_link($ARGV, "$2", "$3", "$4")/ge;
	print;
}
